/* Replays each thread's events on a shadow stack: sums the calls, and turns the events into the
 * tokens of the recording. The events may be garbage. */
#pragma once

#include "launcher/target/activity.h"
#include "launcher/target/space.h"

struct thread;

/* What all threads of a run share. */
struct replay {
    struct modules *modules;
    struct arc *arcs;
    ARRAY(uint32_t) arc_callees; /* The function record of each arc. */
    uint64_t calls, lost_events;
    struct frame_tree *heap_frames; /* Only with --heap. */

    bool timed;
    uint64_t first_tick, first_ns; /* The start of the run, by both clocks. */
    struct activity launcher;
    uint64_t probe_cost; /* Of one event, in ticks << COST_SHIFT. */
};

/* A probe costs a fraction of a tick more or less, so clocks are kept finer than ticks. */
#define COST_SHIFT 4

/* Recorded times are in units of 2^UNIT_SHIFT ticks. Finer ones would only store noise. */
#define UNIT_SHIFT 3

/* With `timed`: the run starts now. */
void replay_start_clock(struct replay *replay);

/* With `timed`: the tick of a past moment on the monotonic clock. */
uint64_t replay_tick_at(const struct replay *replay, uint64_t ns);

/* One thread's shadow stack and sums. */
struct shadow_stack;

/* `stack` is any address on the thread's stack. */
struct shadow_stack *shadow_create(struct replay *replay, struct space *space,
                                   uint32_t thread_record, target_addr stack);

/* With `timed`: has the clock leave out the profiler's part of the thread's waits for a core. */
void shadow_follow_thread(struct shadow_stack *shadow, struct thread *thread);

/* The thread has run until `tick` with no event. */
void shadow_advance_to(struct shadow_stack *shadow, uint64_t tick);

/* Puts the calls in progress in `parent` on the stack of the child that it forked at `tick`,
 * without counting them. */
void shadow_inherit(struct shadow_stack *shadow, const struct shadow_stack *parent, uint64_t tick);

/* The id of the probed function that holds `address`, or NO_INDEX. */
uint32_t shadow_probed_id_at(const struct shadow_stack *shadow, target_addr address);

/* Puts a call that began before the probes on the stack, without counting it. `stack` is where its
 * return address `site` lies. */
void shadow_adopt_call(struct shadow_stack *shadow, uint32_t id, target_addr stack,
                       target_addr site);

/* No event is waiting for its turn. */
#define NO_SEQUENCE UINT64_MAX

/* Replays the events from `at` to `end`, up to the first with a sequence number of `limit` or more.
 * Returns where it stopped, and sets `waits_for` to that number or to NO_SEQUENCE. */
const uint64_t *shadow_replay(struct shadow_stack *shadow, const uint64_t *at, const uint64_t *end,
                              uint64_t limit, uint64_t *waits_for);

/* The calls below need every earlier event of the thread to have been replayed. */

/* A signal handler starts on the frame at `frame`; `lowest` bounds an alternate stack, or is 0. */
void shadow_enter_handler(struct shadow_stack *shadow, target_addr frame, target_addr lowest);
void shadow_leave_handler(struct shadow_stack *shadow, target_addr frame);

/* The next EVENT_COUNT with this id, on any thread of the space, repeats one that was counted. */
void shadow_discount(struct shadow_stack *shadow, uint32_t id);

/* The thread did the profiler's work, or none, from its last event until `tick`. */
void shadow_skip_to(struct shadow_stack *shadow, uint64_t tick);

/* The thread has waited this long for the launcher since its last event. */
void shadow_deduct(struct shadow_stack *shadow, uint64_t ticks);

/* The thread has stood from the tick `stopped_at` until now. */
void shadow_deduct_stop(struct shadow_stack *shadow, uint64_t stopped_at);

/* That stop turns out to have lasted until now. */
void shadow_prolong_stop(struct shadow_stack *shadow);

/* The calls from here on belong to this text log, or with 0, to none. */
void shadow_mark_log(struct shadow_stack *shadow, uint32_t log);

/* Code was unmapped: what is known of run-time addresses no longer holds. */
void shadow_forget_addresses(struct shadow_stack *shadow);

/* Writes what was summed and traced since the last call. */
void shadow_checkpoint(struct shadow_stack *shadow);

/* The calls in progress will go on unseen. */
void shadow_cut_short(struct shadow_stack *shadow);

/* Ends the calls in progress at `tick`, writes the rest and frees the shadow stack. */
void shadow_finish(struct shadow_stack *shadow, uint64_t tick);

void replay_free(struct replay *replay);

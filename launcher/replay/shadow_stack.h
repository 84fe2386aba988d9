/* A shadow stack is the launcher's copy of one thread's call stack. Replaying the thread's events
 * on it sums the calls along each arc and writes them as tokens. The events may be garbage. */
#pragma once

#include "arch/event.h"
#include "launcher/replay/replay.h"

struct shadow_stack;

/* `stack` is any address on the thread's stack. */
struct shadow_stack *shadow_create(struct replay *replay, struct replay_space *space,
                                   uint32_t thread_record, target_addr stack);

/* Puts the calls in progress in `parent` on the stack of the child that it forked at `tick`,
 * without counting them. */
void shadow_inherit(struct shadow_stack *shadow, const struct shadow_stack *parent, uint64_t tick);

/* The id of the probed function that holds `address`, or NO_INDEX. */
uint32_t shadow_probed_id_at(const struct shadow_stack *shadow, target_addr address);

/* Puts a call that began before the probes on the stack, without counting it. `stack` is where its
 * return address `site` lies. */
void shadow_adopt_call(struct shadow_stack *shadow, uint32_t id, target_addr stack,
                       target_addr site);

/* The call on top of the stack will not return, or not without an event. */
void shadow_keep_top(struct shadow_stack *shadow);

/* The low half of an event's stack pointer, by which it is matched with a frame. It is made even,
 * since odd ones are kept for the frames that stand for no call. */
static inline uint32_t stack_of_event(uint64_t head)
{
    return event_stack_of(head) & ~1U;
}

/* Receives the events in which watches have captured values (arch/watch.h). */
struct capture_listener {
    /* `values` is the payload, without any sequence number. False if the event is not this
     * listener's; it is then offered to the next. The listener may not change the stack. */
    bool (*hear)(struct capture_listener *listener, uint64_t head, const uint64_t *values);
    /* See shadow_forget_addresses. */
    void (*forget_addresses)(struct capture_listener *listener);
    /* No more events will come. */
    void (*finish)(struct capture_listener *listener);
    struct capture_listener *next;
    /* The events that it hears from now on happened within `span`. It may be NULL. */
    void (*set_time)(struct capture_listener *listener, struct time_span span);
};

void shadow_add_listener(struct shadow_stack *shadow, struct capture_listener *listener);

/* As a limit: replay everything. As a result: no event had to wait. */
#define NO_SEQUENCE UINT64_MAX

/* Replays the events from `at` to `end`, up to the first with a sequence number of `limit` or more.
 * Returns where it stopped, and sets `waits_for` to that number or to NO_SEQUENCE. */
const uint64_t *shadow_replay(struct shadow_stack *shadow, const uint64_t *at, const uint64_t *end,
                              uint64_t limit, uint64_t *waits_for);

/* Some of the thread's events made no sense, or are missing. */
void shadow_count_lost_event(struct shadow_stack *shadow);

/* The calls below need every earlier event of the thread to have been replayed. */

/* For a thread that is stopped at `pc` with `sp`: a stack pointer that is no higher than that of
 * the call which it is running, and higher than those of the calls which that has made. */
target_addr shadow_running_sp(const struct shadow_stack *shadow, target_addr pc, target_addr sp);

/* The thread is in the call that `pc` and `sp` belong to. Ends the calls above that one whose
 * returns are inferred, as its next event would. */
void shadow_infer_returns(struct shadow_stack *shadow, target_addr pc, target_addr sp);

/* The same, where the thread is known to be in no function whose returns are inferred. */
void shadow_pop_inferred(struct shadow_stack *shadow);

/* A signal handler starts on the frame at `frame`; `lowest` bounds an alternate stack, or is 0. */
void shadow_enter_handler(struct shadow_stack *shadow, target_addr frame, target_addr lowest);
void shadow_leave_handler(struct shadow_stack *shadow, target_addr frame);

/* In place of both, for a handler that starts at `pc` on the thread's own stack. False, with
 * nothing done, unless its events will show exactly when it ends. */
bool shadow_enter_handler_unaided(struct shadow_stack *shadow, target_addr frame, target_addr pc);

/* The next EVENT_COUNT with this id, on any thread of the space, repeats one that was counted. */
void shadow_discount(struct shadow_stack *shadow, uint32_t id);

/* The calls that follow belong to this text log, or to none if it is 0. */
void shadow_switch_log(struct shadow_stack *shadow, uint32_t log);

/* Without tick counts: the thread had logged just the events so far at this time of the run's
 * clock.
 */
void shadow_mark_time(struct shadow_stack *shadow, uint64_t run_ns);

/* With tick counts: notes how far the thread's clock is behind the run's, if that has changed. */
void shadow_pair_clocks(struct shadow_stack *shadow);

/* Code was unmapped: what is known of run-time addresses no longer holds. */
void shadow_forget_addresses(struct shadow_stack *shadow);

/* Writes what was summed and traced since the last call. */
void shadow_checkpoint(struct shadow_stack *shadow);

/* The thread stands at `pc` with the stack pointer `sp`. Ends the calls which that shows to have
 * returned with no event. */
void shadow_catch_up(struct shadow_stack *shadow, target_addr pc, target_addr sp);

/* Abandons the calls in progress at `tick`, writes the rest and frees the shadow stack. */
void shadow_finish(struct shadow_stack *shadow, uint64_t tick);

/* Replay turns the events that stubs have logged into counts, times and the tokens of the
 * recording. Each thread's events go through a shadow stack of its own (shadow_stack.h).
 *
 * Shadow stacks share only what this file declares, and the modules and the writer that it points
 * to. A call or a return of a kind that a shadow stack has seen before touches none of that. */
#pragma once

#include "base/clock.h"
#include "launcher/modules/code_map.h"

/* A probe's cost is not a whole number of ticks, so clocks count in ticks << COST_SHIFT. */
#define COST_SHIFT 4

/* Recorded times are in units of 2^UNIT_SHIFT ticks. Finer ones would only store noise. */
#define UNIT_SHIFT 3

/* When a thread was in a slow call. Its timed samples from then are kept. */
struct slow_span {
    uint32_t thread;
    struct time_span span;
};

/* What all shadow stacks of a run share. */
struct replay {
    struct modules *modules;
    struct recording_writer *writer;

    /* These change when a shadow stack meets an arc for the first time. */
    struct arc *arcs;
    ARRAY(uint32_t) arc_callees; /* The function record of each arc. */

    /* These grow when a shadow stack writes its sums. */
    uint64_t calls, lost_events;

    /* With --slow. The sampler takes the spans out once they are old. */
    ARRAY(struct slow_span) slow_spans;
    bool has_untimed_calls;

    /* These are constant once the clock has been started. */
    bool timed;                    /* Each event ends with a tick count. */
    bool stamped;                  /* With --slow. */
    uint64_t keep_last_ns;         /* With --keep-last, or 0. */
    uint64_t first_tick, first_ns; /* The start of the run, by both clocks. */
    uint64_t probe_cost;           /* Of one event, in ticks << COST_SHIFT. */
};

/* `timed` comes from the scope that the modules are planned with. If it is set, this measures the
 * cost of a probe, which takes a moment. */
struct replay replay_create(struct modules *modules, struct recording_writer *writer);

/* Has the writer hold back all but each thread's last `ns`, unless that is 0. */
void replay_keep_last(struct replay *replay, uint64_t ns);

/* Whether the order of calls, and the times of samples, are kept only in part. */
static inline bool replay_keeps_part(const struct replay *replay)
{
    return replay->stamped || replay->keep_last_ns;
}

/* The run starts now. Notes in `run` when that is, and whether it has times. */
void replay_start_clock(struct replay *replay, struct run_record *run);

/* The time on the run's clock. */
static inline uint64_t replay_now_ns(const struct replay *replay)
{
    return clock_now_ns() - replay->first_ns;
}

/* With `timed`: the tick of a past moment on the monotonic clock. */
uint64_t replay_tick_at(const struct replay *replay, uint64_t ns);

/* The number of the arc, which is recorded if it is new. NO_INDEX if there are too many. The
 * record's padding must be zero. */
uint32_t replay_intern_arc(struct replay *replay, const struct arc_record *record);

/* Fills in the fields of `run` that replay knows. Its `wall_ns` must be up to date. */
void replay_describe_run(const struct replay *replay, struct run_record *run);

void replay_free(struct replay *replay);

/* What the shadow stacks of one address space share: the fibers that no thread is running. Fibers
 * change hands only at events that have a sequence number, and at a longjmp. */
struct replay_space;

/* `code` says which code is where, and must outlive the result. */
struct replay_space *replay_space_create(const struct code_map *code);

/* The same for a fork child, which has the fibers of its parent. */
struct replay_space *replay_space_copy(const struct replay_space *parent,
                                       const struct code_map *code);

void replay_space_free(struct replay_space *space);

/* What a call's self time and total time are. The launcher's sums, the figures of a recording that
 * lacks its end, and the call tree all come from here, so they agree.
 *
 * A call is timed for each stretch that it spends on a thread's stack. Most calls have one. A
 * fiber's have one for each time that it runs, and each counts for the thread that ran it. Times
 * may be in any one unit. All is inline, because the launcher runs it for every call. */
#pragma once

#include "base/types.h"

/* A stretch in progress. */
struct call_timer {
    uint64_t started;
    uint64_t in_callees; /* The stretches of its callees that have ended. */
};

/* A stretch that has ended. */
struct call_time {
    uint64_t elapsed;
    uint64_t self; /* The part of it with no callee on the stack. */
};

/* The stretches of some calls to one function, added up. */
struct time_sums {
    uint64_t self, total;
};

/* The call is made, or is resumed. */
static inline void call_timer_start(struct call_timer *timer, uint64_t now)
{
    timer->started = now;
    timer->in_callees = 0;
}

/* The call returns, or is suspended. `caller` is the timer of the frame under it. */
static inline struct call_time call_timer_stop(const struct call_timer *timer,
                                               struct call_timer *caller, uint64_t now)
{
    uint64_t elapsed = now - timer->started;
    caller->in_callees += elapsed;
    return (struct call_time){elapsed, elapsed - timer->in_callees};
}

/* A function's total is the time for which it is anywhere on the stack, so only the outermost of
 * its calls adds to it. `open_calls` counts those on the stack, and loses this one. */
static inline void time_sums_add(struct time_sums *sums, struct call_time time,
                                 uint32_t *open_calls)
{
    sums->self += time.self;
    sums->total += --*open_calls ? 0 : time.elapsed;
}

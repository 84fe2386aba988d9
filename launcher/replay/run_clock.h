/* The run's clock counts real nanoseconds from the start of the recording, for all threads alike.
 * This turns a count of the tick counter into such a time. */
#pragma once

#include "launcher/replay/replay.h"

/* A recent moment by both clocks. A zeroed one is ready for use. */
struct run_clock {
    uint64_t tick, ns;
    double ns_per_tick;
};

/* Reads both clocks anew. */
void run_clock_update(struct run_clock *clock, const struct replay *replay);

/* Counting back from a recent moment keeps a long run in step with the monotonic clock, whose rate
 * the kernel adjusts. */
static inline uint64_t run_clock_ns(struct run_clock *clock, const struct replay *replay,
                                    uint64_t tick)
{
    if (tick > clock->tick)
        run_clock_update(clock, replay);
    double ago = tick < clock->tick ? (double)(clock->tick - tick) * clock->ns_per_tick : 0;
    return ago < (double)clock->ns ? clock->ns - (uint64_t)ago : 0;
}

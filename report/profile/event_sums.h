/* Works out the figures of a recording from its events, where the launcher's sums will not do. That
 * is so for a part of a run, and for a timed recording that lacks its end: the launcher adds a
 * call's time only when the call leaves the stack, so its sums lack the longest calls of all. */
#pragma once

#include "report/profile/waiting.h"
#include "report/recording/call_time.h"

/* The sums of the first chunks of each thread. A zeroed one has none. */
struct event_sums {
    ARRAY(uint64_t) calls;         /* By arc. */
    ARRAY(struct time_sums) times; /* By arc. */
    ARRAY(struct summed_thread {
        uint64_t calls;
        size_t chunks;
    }) threads;
    struct thread_times thread_times;
    struct time_span reach;
    /* Its times are in ticks, since each checkpoint corrects their rate. Otherwise nanoseconds. */
    bool in_ticks;
};

/* Replays the profile's last recording, adds its calls and times to the arcs, and sets the calls of
 * its threads. With `with_latency`, it also adds the durations of whole calls to their functions.
 * `reach` is widened to hold all that it has counted. If it fails, it has changed nothing. */
MUST_CHECK struct error *event_sums_add(struct profile *profile, bool with_latency,
                                        struct time_span *reach);

/* The same with no durations, for a whole recording that may grow. `settled` keeps the sums that
 * later chunks cannot change, so that the next call replays little more than those. The events
 * before the file's offset `checkpoint` have all their tables. */
MUST_CHECK struct error *event_sums_add_growing(struct profile *profile, struct event_sums *settled,
                                                uint64_t checkpoint, struct time_span *reach);

/* Leaves it zeroed. */
void event_sums_free(struct event_sums *sums);

/* Where events have tick counts, a shadow stack has a clock. It shows the thread's ticks, less
 * those that the profiler took. Replay takes off the cost of probes by itself, and is told the rest
 * here. Every earlier event of the thread must have been replayed. */
#pragma once

#include "launcher/replay/shadow_stack.h"

/* Tells how long the thread has had to wait for a core. */
struct core_wait_source {
    /* Returns the length of the waits that fit between two events, `gap_ns` apart, and forgets
     * them. `for_launcher_ns` gets the part in which the launcher had the core. `gaps_are_rare`
     * says that events have been following each other closely. */
    uint64_t (*take)(void *context, uint64_t gap_ns, bool gaps_are_rare, uint64_t *for_launcher_ns);
    void *context;
    uint64_t shortest_ns; /* A gap up to this long is taken to hold no wait. */
};

/* Has the clock leave out the profiler's part of those waits. */
void shadow_follow_core_waits(struct shadow_stack *shadow, struct core_wait_source source);

/* Only the difference between two of these has a meaning. */
struct thread_times {
    uint64_t clock_ns;  /* What the clock shows. */
    uint64_t probes_ns; /* The time in probes, up to the thread's last stop. */
};

struct thread_times shadow_times(const struct shadow_stack *shadow);

/* The thread has run until `tick` with no event. */
void shadow_advance_to(struct shadow_stack *shadow, uint64_t tick);

/* The thread did the profiler's work, or none, from its last event until `tick`. */
void shadow_skip_to(struct shadow_stack *shadow, uint64_t tick);

/* The thread has waited this long for the launcher since its last event. */
void shadow_deduct(struct shadow_stack *shadow, uint64_t ticks);

/* The thread has been stopped from the tick `stopped_at` until now. If it stands in a probe, it may
 * have been there for up to `in_probe_ns` before that. */
void shadow_deduct_stop(struct shadow_stack *shadow, uint64_t stopped_at, uint64_t in_probe_ns);

/* This much of that stop is the program's time after all. */
void shadow_keep_stop(struct shadow_stack *shadow, uint64_t ns);

/* That stop turns out to have lasted until now. */
void shadow_prolong_stop(struct shadow_stack *shadow);

/* What ties a thread to the ring that it writes and to the shadow stack that replays the ring. */
#pragma once

#include "launcher/drain/crowding.h"
#include "launcher/drain/sightings.h"
#include "launcher/drain/workers.h"
#include "launcher/replay/clock.h"
#include "launcher/rings/ring.h"
#include "launcher/target/thread.h"

/* Every traced thread has one. */
struct thread_events {
    struct drain *drain;
    struct thread *thread;
    struct ring *ring;           /* NULL while its calls are not recorded. */
    struct shadow_stack *shadow; /* Likewise, but a fork child has this before it has a ring. */

    /* Owned by thread_clock.c: the tick from which its stop is no time of the program. */
    uint64_t stopped_at;
    uint64_t stalled_ns; /* With --slow: when its present stop began, or 0. */
    uint64_t
        waits_since; /* With --slow: the tick since which it had been waiting for room, or 0. */
    uint64_t in_probe_ns; /* If it stopped in a probe: the longest that it may have been there. */
    bool in_program;      /* An interrupt has stopped it in the program's own code. */
    struct thread_times resumed; /* When it was last resumed. */
    struct crowding crowding;

    struct sightings sightings;

    /* Owned by reading.c. */
    uint64_t waits_for;     /* The sequence number of its next event, if that had to wait. */
    bool needs_main_thread; /* Its latest events were ordered, or too many took the lock. */

    /* Owned by drain.c. A ring that is lent is not in the queue. */
    struct loan loan;
    uint32_t segments_left; /* How many more may be read before it goes to the back of the queue. */
    struct thread_events *prev, *next; /* In the queue, or `prev` is NULL. */

    /* Owned by throttle.c. */
    uint64_t ready_ns;          /* When its ready flag was last found set. */
    uint64_t admitted_ns;       /* When the throttle last let it run. */
    uint64_t admitted_arrivals; /* How often it had got a core by then. */
    bool must_yield;            /* It is to be held at its next stop. */
    bool is_rival;              /* It takes turns, and would want a core without probes too. */
    struct thread_events *prev_waiting, *next_waiting;
};

static inline struct thread_events *thread_events_of(struct loan *loan)
{
    return (struct thread_events *)((char *)loan - offsetof(struct thread_events, loan));
}

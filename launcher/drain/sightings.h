/* Events with no tick counts get their times from outside. About once a millisecond, and at each
 * sample, the launcher notes how far a thread has written its ring. That is a sighting. When replay
 * comes to that place, it puts the time between the tokens. */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "launcher/rings/arena.h"

struct thread_events;

struct sighting {
    uint32_t position; /* In the ring. */
    uint64_t run_ns;
    bool is_blocked; /* It was in a system call. */
};

/* Those of one thread that replay has yet to reach, from `next` on. */
struct sightings {
    pthread_mutex_t mutex; /* For the next two, since a worker may be reading the ring. */
    ARRAY(struct sighting) list;
    size_t next;
    uint64_t last_ns; /* When the last was taken, on the run's clock. */
    /* Where the thread was last seen, since when, and for how long it must stay there before the
     * kernel is asked whether it is blocked. */
    uint32_t position;
    uint64_t since_ns, ask_after_ns;
};

/* Notes where the thread is now. */
void sightings_take(struct thread_events *events);

/* The same, unless that was done a moment ago. */
void sightings_take_if_due(struct thread_events *events, uint64_t now_ns);

/* Takes those that are due, in all arenas. Returns how many nanoseconds to wait for the next. */
uint64_t sightings_take_all(struct arena *arenas, uint64_t now_ns);

/* As shadow_replay, for unread words of the thread's ring, with the times of the sightings that lie
 * among them. Sets the thread's `waits_for`. */
const uint64_t *sightings_replay(struct thread_events *events, const uint64_t *at,
                                 const uint64_t *end, uint64_t limit);

/* The ring was emptied, so its positions mean nothing any more. */
void sightings_forget(struct sightings *sightings);

/* Drains the rings into the shadow stacks. Rings are read a few segments at a time, from a queue.
 * When they fill faster than the main thread reads, it lends them to workers.
 * Events that have sequence numbers are replayed in that order, across all rings of their arena. */
#pragma once

#include "launcher/drain/throttle.h"
#include "launcher/rings/arena.h"

struct drain {
    struct replay *replay;
    struct arena *arenas;
    struct thread_events *queue; /* Those with closed segments to read. */
    struct workers *workers;
    bool always_lends;
    struct throttle throttle;
    uint64_t sightings_ns; /* When they are next due. */
    unsigned fullest;      /* The most of any ring that drain_step has found unread, in percent. */
    bool shares_core;      /* The launcher and the whole program have one core. */
    bool releases_lines;   /* See cache_release. */
    struct activity launcher; /* Of the launcher's own thread. */
};

/* `core_count` is how many cores the launcher may use. `reader_count` is how many threads read, or
 * 0 for as many as are needed. The caller holds the state lock from here until drain_free. */
struct drain drain_create(struct replay *replay, unsigned core_count, unsigned reader_count);
void drain_free(struct drain *drain);

/* It has no ring and no shadow stack yet. Once it has none again, free() releases it. */
struct thread_events *drain_add_thread(struct drain *drain, struct thread *thread);

/* Gives the thread a ring, and a shadow stack unless it has inherited one. `stack` is any address
 * on its stack. If there is no room for a ring, that is noted in the recording. */
void drain_connect(struct thread_events *events, struct arena *arena, struct replay_space *space,
                   target_addr stack);

/* Gives a fork child a shadow stack that has its parent's calls in progress. */
void drain_inherit(struct thread_events *child, const struct thread_events *parent,
                   struct replay_space *space);

/* For a thread that will log no more: replays what is left, abandons its open calls, and takes its
 * ring and its shadow stack away. */
void drain_disconnect(struct thread_events *events);

/* Looks at the ready flags, lends rings and reads a few segments. Interrupts the threads that would
 * spin. If a ring is done with for now, it returns that ring's thread, which may be held or have a
 * request. Otherwise NULL. */
struct thread_events *drain_step(struct drain *drain, uint64_t now_ns);

static inline bool drain_has_work(const struct drain *drain)
{
    return drain->queue != NULL;
}

/* How many of the launcher's threads have rings to read. */
size_t drain_busy_readers(const struct drain *drain);

/* Holds a stopped thread, if it would only spin or must yield. drain_step returns it later. */
bool drain_hold(struct thread_events *events);

/* Replays every event that the thread has committed so far. After that, no worker has its shadow
 * stack until the next drain_step. */
void drain_thread(struct thread_events *events);

/* For a stopped thread that was taken out of a stub: drains its ring, and makes it empty. */
void drain_and_reset(struct thread_events *events);

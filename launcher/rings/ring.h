/* The launcher's end of one thread's ring (arch/ring.h). It carries words and requests, and knows
 * nothing of what they mean. The target can write anything to it. Rings share no state, so each may
 * have a reader of its own. */
#pragma once

#include "arch/ring.h"

struct ring {
    struct arena *arena;
    uint32_t index; /* Of its ready flag. */
    void *user;     /* What arena_take_ring was given. NULL while the ring is free. */

    /* Its memory. */
    struct ring_header *header;
    target_addr address; /* For the ring register: just past the header. */
    uint32_t segments;
    size_t counter_bytes; /* So many bytes below the header are its own too. */
    struct ring *spare;   /* The spare ring whose memory it has for now, or NULL. */

    uint32_t read;    /* The position of the next word to read. */
    uint32_t written; /* The thread's position at the last ring_look. */
};

/* Makes the ring empty. Its thread must be stopped outside any stub. */
void ring_reset(struct ring *ring);

/* The position at which the thread will write next, or 0 if that makes no sense. */
uint32_t ring_peek(const struct ring *ring);

uint64_t *ring_word_at(const struct ring *ring, uint32_t position);

/* Finds out how far the thread has written. The calls below read no further. */
void ring_look(struct ring *ring);

/* How many closed segments are unread. */
uint32_t ring_backlog(const struct ring *ring);

/* The unread words of the segment that is being read. False if its end makes no sense. */
bool ring_unread(const struct ring *ring, const uint64_t **at, const uint64_t **end);

/* The words before `at` have been read. */
void ring_mark_read(struct ring *ring, const uint64_t *at);

/* Gives the closed segment that was being read back to the thread. With `releases_lines`, it also
 * leaves this core's cache: see cache_release. Where events have tick counts, returns the tick at
 * which the thread opened the next segment. */
uint64_t ring_next_segment(struct ring *ring, bool releases_lines);

/* Whether its thread has no room left, or so little that reading would have to begin at once. Any
 * thread may ask, since it looks only at the shared memory. */
bool ring_is_crowded(const struct ring *ring);

/* Whether its thread waits for a free segment. */
static inline bool ring_is_full(const struct ring *ring)
{
    return __atomic_load_n(&ring->header->full, __ATOMIC_RELAXED);
}

/* Whether its thread waits for the answer to a request. Accepts NULL. */
static inline bool ring_has_request(const struct ring *ring)
{
    return ring && __atomic_load_n(&ring->header->request, __ATOMIC_ACQUIRE);
}

/* The id of the watch that made that request. */
static inline uint32_t ring_request_id(const struct ring *ring)
{
    return __atomic_load_n(&ring->header->request, __ATOMIC_RELAXED) - 1;
}

/* The tick at which it was made, or 0 if events have no tick counts. */
static inline uint64_t ring_request_tick(const struct ring *ring)
{
    return ring->header->asked;
}

/* With RING_NOTES_WAIT: the tick since which the stopped thread is between two segments, or 0. The
 * runtime then leaves that wait to the caller. */
static inline uint64_t ring_take_wait_start(struct ring *ring)
{
    return __atomic_exchange_n(&ring->header->closed, 0, __ATOMIC_RELAXED);
}

/* Lets the thread go on from its request. */
static inline void ring_answer(struct ring *ring)
{
    ring->header->asked = 0;
    __atomic_store_n(&ring->header->request, 0, __ATOMIC_RELEASE);
}

/* The address that a fetch (arch/fetch.h) has made its request about. */
static inline target_addr ring_asked_about(const struct ring *ring)
{
    return ring->header->vouched.asked_about;
}

/* Tells the fetch that it may read `range`. The thread must be stopped. */
void ring_vouch(struct ring *ring, struct vouched_range range);

/* Takes back all that was vouched for. The thread must be stopped. */
static inline void ring_forget_ranges(struct ring *ring)
{
    ring->header->vouched.size = 0;
}

/* Whether its thread waits for an answer or for a free segment. Accepts NULL. */
static inline bool ring_keeps_waiting(const struct ring *ring)
{
    return ring && (ring_has_request(ring) || ring_is_full(ring));
}

/* The rounds that its thread, which is stopped, has waited since the last call. Accepts NULL. */
static inline uint64_t ring_take_spins(struct ring *ring)
{
    return ring ? __atomic_exchange_n(&ring->header->spins, 0, __ATOMIC_RELAXED) : 0;
}

#include "launcher/drain/drain.h"

#include <sys/param.h>

#include "arch/cache.h"

/* About 20 microseconds of work, after which stops and bells are looked at again. */
#define SEGMENTS_PER_STEP 2

#define ALL_SEGMENTS UINT32_MAX

/* An event may end in the slack of the next segment, and still belongs to its own. */
static uint32_t segment_of(uint32_t position)
{
    return (position - RING_SLACK) >> RING_SEGMENT_SHIFT;
}

static void look(struct ring *ring)
{
    uint32_t position = __atomic_load_n(&ring->header->position, __ATOMIC_ACQUIRE) - RING_ORIGIN;
    if (segment_of(position) < ring->segments && position % sizeof(uint64_t) == 0)
        ring->written = position;
}

/* How many closed segments are unread. */
static uint32_t backlog_of(const struct ring *ring)
{
    return (segment_of(ring->written) - segment_of(ring->read)) & (ring->segments - 1);
}

/* Replays the present segment up to `end`. False if an event has to wait for its turn. */
static bool replay_to(struct drain *drain, struct ring *ring, uint32_t end, uint64_t limit)
{
    ring->waits_for = NO_SEQUENCE;
    if (segment_of(end) != segment_of(ring->read) || end < ring->read || end % sizeof(uint64_t)) {
        drain->replay->lost_events++;
        return true;
    }
    const uint64_t *words = (const uint64_t *)ring->header + RING_DATA / sizeof *words;
    const uint64_t *at = shadow_replay(ring->thread->shadow, words + ring->read / sizeof *words,
                                       words + end / sizeof *words, limit, &ring->waits_for);
    ring->read = (uint32_t)((size_t)(at - words) * sizeof *words);
    return ring->waits_for == NO_SEQUENCE;
}

static bool replay_closed(struct drain *drain, struct ring *ring, uint32_t most, uint64_t limit)
{
    for (; most && backlog_of(ring); most--) {
        uint32_t segment = segment_of(ring->read);
        if (!replay_to(drain, ring, __atomic_load_n(&ring->header->ends[segment], __ATOMIC_RELAXED),
                       limit))
            return false;
        /* While the reader is far behind, its time is the scarcer. */
        if (drain->releases_lines && backlog_of(ring) < ring->segments / 2)
            cache_release((uint8_t *)ring->header + RING_DATA + (segment << RING_SEGMENT_SHIFT) +
                              RING_SLACK,
                          RING_SEGMENT_SIZE);
        segment = (segment + 1) & (ring->segments - 1);
        if (drain->replay->timed)
            shadow_skip_to(ring->thread->shadow, ring->header->opened[segment]);
        ring->read = (segment << RING_SEGMENT_SHIFT) + RING_SLACK;
        __atomic_store_n(&ring->header->reading, segment, __ATOMIC_RELEASE);
    }
    return true;
}

static bool replay_all(struct drain *drain, struct ring *ring, uint64_t limit)
{
    return replay_closed(drain, ring, ALL_SEGMENTS, limit) &&
           replay_to(drain, ring, ring->written, limit);
}

/* If one event had to happen before another, it was committed before the other took its number. So
 * every event that those numbered below `horizon` depend on is in a ring that is looked at after
 * `horizon` was read. Numbers that were taken and never committed do no harm. */
static void replay_in_order(struct drain *drain, struct arena *arena)
{
    uint64_t horizon = arena_sequence(arena);
    AUTO_ARRAY ARRAY(struct ring *) waiting = {0};
    array_each(ring, &arena->rings) {
        if (!(*ring)->thread)
            continue;
        look(*ring);
        if (!replay_all(drain, *ring, 0))
            array_push(&waiting, *ring);
    }

    /* No thread has taken a number this high: the target wrote over its ring. */
    uint64_t impossible = arena_sequence(arena);
    while (waiting.count) {
        struct ring **first = waiting.items;
        uint64_t limit = horizon;
        array_each(ring, &waiting) {
            if (ring == first)
                continue;
            limit = MIN(limit, MAX((*ring)->waits_for, (*first)->waits_for));
            if ((*ring)->waits_for < (*first)->waits_for)
                first = ring;
        }
        uint64_t number = (*first)->waits_for;
        bool too_new = number >= horizon && number < impossible;
        if (too_new ||
            replay_all(drain, *first, number >= impossible ? NO_SEQUENCE : MAX(limit, number + 1)))
            *first = waiting.items[--waiting.count];
    }
}

static void enqueue(struct drain *drain, struct ring *ring)
{
    if (ring->prev)
        return;
    ring->turn_left = ring->segments;
    DL_APPEND(drain->queue, ring);
}

static void dequeue(struct drain *drain, struct ring *ring)
{
    if (ring->prev)
        DL_DELETE(drain->queue, ring);
    ring->prev = NULL;
}

static bool is_full(const struct ring *ring)
{
    return __atomic_load_n(&ring->header->full, __ATOMIC_RELAXED);
}

static bool would_spin(const struct drain *drain, const struct ring *ring)
{
    return ring->prev && (ring != drain->queue || drain->shares_core) && is_full(ring);
}

bool drain_hold(struct drain *drain, struct thread *thread)
{
    struct ring *ring = thread->ring;
    if (!ring || !(would_spin(drain, ring) || ring->makes_way))
        return false;
    enqueue(drain, ring);
    thread_transition(thread, THREAD_EVENT_HOLD);
    return true;
}

static void answer_bells(struct drain *drain, struct arena *arena, uint64_t now_ns)
{
    size_t index = 0;
    for (struct ring *ring; (ring = arena_next_ringing(arena, &index));) {
        enqueue(drain, ring);
        ring->heard_ns = now_ns;
        if (ring_request(ring)) {
            DL_DELETE(drain->queue, ring);
            DL_PREPEND(drain->queue, ring);
        } else if (would_spin(drain, ring) && ring->thread->state == THREAD_RUNNING) {
            ring->makes_way = true;
            thread_interrupt(ring->thread);
        }
    }
}

struct thread *drain_step(struct drain *drain, uint64_t now_ns)
{
    struct arena *arena;
    DL_FOREACH(drain->arenas, arena)
        answer_bells(drain, arena, now_ns);
    struct ring *ring = drain->queue;
    if (!ring)
        return NULL;
    look(ring);
    drain->fullest = MAX(drain->fullest, 1 + 100 * backlog_of(ring) / ring->segments);
    if (!replay_closed(drain, ring, SEGMENTS_PER_STEP, 0))
        replay_in_order(drain, ring->arena);
    if (!backlog_of(ring))
        look(ring);
    ring->turn_left -= MIN(ring->turn_left, SEGMENTS_PER_STEP);
    if (backlog_of(ring) && ring->turn_left)
        return NULL;
    dequeue(drain, ring);
    if (backlog_of(ring))
        enqueue(drain, ring);
    return ring->thread;
}

void drain_thread(struct drain *drain, struct thread *thread)
{
    if (!thread->ring)
        return;
    look(thread->ring);
    if (!replay_all(drain, thread->ring, 0))
        replay_in_order(drain, thread->ring->arena);
}

void drain_retire(struct drain *drain, struct thread *thread)
{
    if (!thread->ring)
        return;
    drain_thread(drain, thread);
    dequeue(drain, thread->ring);
    throttle_forget(&drain->throttle, thread->ring);
    arena_return_ring(thread->ring);
    thread->ring = NULL;
}

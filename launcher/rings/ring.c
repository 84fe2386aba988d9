#include "launcher/rings/ring.h"

#include <string.h>
#include <sys/param.h>

#include "arch/cache.h"

/* A ring is crowded when no more than this part of it is free. */
#define CROWDED_MARGIN 8

void ring_reset(struct ring *ring)
{
    ring->header->position = RING_ORIGIN + RING_SLACK;
    ring->read = ring->written = RING_SLACK;
    ring->header->reading = ring->header->request = ring->header->full = 0;
    ring->header->asked = ring->header->closed = 0;
}

/* An event may end in the slack of the next segment, and still belongs to its own. */
static uint32_t segment_of(uint32_t position)
{
    return (position - RING_SLACK) >> RING_SEGMENT_SHIFT;
}

uint64_t *ring_word_at(const struct ring *ring, uint32_t position)
{
    return (uint64_t *)ring->header + (RING_DATA + position) / sizeof(uint64_t);
}

static uint32_t start_of(uint32_t segment)
{
    return (segment << RING_SEGMENT_SHIFT) + RING_SLACK;
}

uint32_t ring_peek(const struct ring *ring)
{
    uint32_t position = __atomic_load_n(&ring->header->position, __ATOMIC_ACQUIRE) - RING_ORIGIN;
    return segment_of(position) < ring->segments && position % sizeof(uint64_t) == 0 ? position : 0;
}

void ring_look(struct ring *ring)
{
    ring->written = ring_peek(ring) ?: ring->written;
}

uint32_t ring_backlog(const struct ring *ring)
{
    return (segment_of(ring->written) - segment_of(ring->read)) & (ring->segments - 1);
}

/* A thread that is faster than its reader waits often, but only for a segment's time, so `full` is
 * seldom found set. In a ring of a few segments, though, there is no other sign. */
bool ring_is_crowded(const struct ring *ring)
{
    uint32_t position = ring_peek(ring), margin = ring->segments / CROWDED_MARGIN;
    uint32_t reading = __atomic_load_n(&ring->header->reading, __ATOMIC_RELAXED);
    uint32_t unread = position ? (segment_of(position) - reading) & (ring->segments - 1) : 0;
    return unread + margin >= ring->segments - 1 && (margin || ring_is_full(ring));
}

bool ring_unread(const struct ring *ring, const uint64_t **at, const uint64_t **end)
{
    uint32_t segment = segment_of(ring->read);
    uint32_t until = ring_backlog(ring)
                         ? __atomic_load_n(&ring->header->ends[segment], __ATOMIC_RELAXED)
                         : ring->written;
    if (segment_of(until) != segment || until < ring->read || until % sizeof(uint64_t))
        return false;
    *at = ring_word_at(ring, ring->read);
    *end = ring_word_at(ring, until);
    return true;
}

void ring_mark_read(struct ring *ring, const uint64_t *at)
{
    ring->read = (uint32_t)((size_t)(at - ring_word_at(ring, 0)) * sizeof *at);
}

uint64_t ring_next_segment(struct ring *ring, bool releases_lines)
{
    uint32_t segment = segment_of(ring->read);
    /* Releasing lines saves the thread time and costs the reader some. It is skipped when the ring
     * is half full, since the thread would then soon be waiting for the reader. */
    if (releases_lines && ring_backlog(ring) < ring->segments / 2)
        cache_release(ring_word_at(ring, start_of(segment)), RING_SEGMENT_SIZE);
    segment = (segment + 1) & (ring->segments - 1);
    uint64_t opened = ring->header->opened[segment];
    ring->read = start_of(segment);
    __atomic_store_n(&ring->header->reading, segment, __ATOMIC_RELEASE);
    return opened;
}

void ring_vouch(struct ring *ring, struct vouched_range range)
{
    struct vouched_ranges *vouched = &ring->header->vouched;
    size_t count = MIN(vouched->size / sizeof range, RING_MAX_RANGES);
    if (count == RING_MAX_RANGES)
        memmove(vouched->items, vouched->items + 1, --count * sizeof range);
    vouched->items[count] = range;
    vouched->size = (uint32_t)((count + 1) * sizeof range);
    vouched->just_answered = true;
}

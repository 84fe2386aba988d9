#include "launcher/drain/reading.h"

#include <sys/param.h>

#include "launcher/drain/drain.h"
#include "launcher/host/state_lock.h"
#include "launcher/replay/batch.h"
#include "launcher/replay/clock.h"
#include "launcher/replay/stamps.h"

#define ALL_SEGMENTS UINT32_MAX

/* With more events than this that need the state lock, workers would mostly be queuing for it. */
#define MAX_LOCKS_PER_SEGMENT 64

/* Replays the rest of the present segment. False if it stopped at a sequence number of `limit` or
 * more. */
static bool replay_segment(struct thread_events *events, uint64_t limit)
{
    const uint64_t *at, *end;
    events->waits_for = NO_SEQUENCE;
    shadow_pair_clocks(events->shadow);
    if (ring_unread(events->ring, &at, &end))
        ring_mark_read(events->ring, sightings_replay(events, at, end, limit));
    else
        shadow_count_lost_event(events->shadow);
    shadow_pair_clocks(events->shadow);
    return events->waits_for == NO_SEQUENCE;
}

/* The same for up to `most` closed segments. */
static bool replay_closed(struct thread_events *events, uint32_t most, uint64_t limit)
{
    for (; most && ring_backlog(events->ring); most--) {
        if (!replay_segment(events, limit))
            return false;
        uint64_t opened = ring_next_segment(events->ring, events->drain->releases_lines);
        if (events->drain->replay->stamped)
            stamps_note_stall(events->shadow, opened);
        else
            shadow_skip_to(events->shadow, opened);
    }
    return true;
}

bool reading_all(struct thread_events *events, uint64_t limit)
{
    return replay_closed(events, ALL_SEGMENTS, limit) && replay_segment(events, limit);
}

bool reading_some(struct thread_events *events, uint32_t most, uint64_t limit)
{
    uint64_t uses = state_lock_uses();
    bool is_done = replay_closed(events, most, limit);
    events->needs_main_thread =
        !is_done || state_lock_uses() - uses > (uint64_t)most * MAX_LOCKS_PER_SEGMENT;
    return is_done;
}

void reading_for_loan(struct loan *loan, struct compressor *compressor)
{
    struct thread_events *events = thread_events_of(loan);
    shadow_keep_batches(events->shadow, compressor);
    for (uint32_t left = events->ring->segments;
         left && !loan->is_recalled && !events->needs_main_thread; left--) {
        ring_look(events->ring);
        if (!ring_backlog(events->ring))
            break;
        reading_some(events, 1, 0);
    }
}

/* If one event had to happen before another, it was committed before the other took its number. So
 * every event that those numbered below `horizon` depend on is in a ring that is looked at after
 * `horizon` was read. Numbers that were taken and never committed do no harm. */
void reading_in_order(struct arena *arena)
{
    uint64_t horizon = arena_sequence(arena);
    AUTO_ARRAY ARRAY(struct thread_events *) waiting = {0};
    array_each(ring, &arena->rings) {
        struct thread_events *events = (*ring)->user;
        if (!events)
            continue;
        ring_look(*ring);
        if (!reading_all(events, 0))
            array_push(&waiting, events);
    }

    /* No thread has taken a number this high: the target wrote over its ring. */
    uint64_t impossible = arena_sequence(arena);
    while (waiting.count) {
        /* The ring with the lowest number is replayed up to the second lowest. */
        struct thread_events **first = waiting.items;
        uint64_t limit = horizon;
        array_each(other, &waiting) {
            if (other == first)
                continue;
            limit = MIN(limit, MAX((*other)->waits_for, (*first)->waits_for));
            if ((*other)->waits_for < (*first)->waits_for)
                first = other;
        }
        uint64_t number = (*first)->waits_for;
        bool too_new = number >= horizon && number < impossible;
        if (too_new ||
            reading_all(*first, number >= impossible ? NO_SEQUENCE : MAX(limit, number + 1)))
            *first = waiting.items[--waiting.count];
    }
}

#include "launcher/drain/drain.h"

#include <sys/param.h>
#include <unistd.h>

#include "arch/cache.h"
#include "launcher/drain/thread_clock.h"
#include "launcher/replay/clock.h"

/* About 20 microseconds of work, after which stops and ready flags are looked at again. */
#define SEGMENTS_PER_STEP 2

#define ALL_SEGMENTS UINT32_MAX

struct drain drain_create(struct replay *replay, unsigned core_count)
{
    return (struct drain){.replay = replay,
                          .throttle.places = core_count - 1,
                          .shares_core = core_count == 1,
                          .releases_lines = core_count > 1 && cache_has_distant_cores(),
                          .launcher = activity_of(getpid(), getpid())};
}

void drain_free(struct drain *drain)
{
    activity_close(&drain->launcher);
    array_free(&drain->throttle.running);
}

struct thread_events *drain_add_thread(struct drain *drain, struct thread *thread)
{
    struct thread_events *events = NEW(struct thread_events);
    *events = (struct thread_events){.drain = drain, .thread = thread};
    return events;
}

void drain_connect(struct thread_events *events, struct arena *arena, struct replay_space *space,
                   target_addr stack)
{
    struct replay *replay = events->drain->replay;
    events->ring = arena_take_ring(arena, events, replay->timed, events->drain->shares_core);
    if (!events->ring) {
        replay->lost_events++;
        recording_mark_incomplete(
            replay->writer,
            "The calls of some threads were not recorded: more threads were alive at "
            "once than there is memory for rings.");
    } else if (!events->shadow) {
        events->shadow = shadow_create(replay, space, events->thread->record, stack);
        thread_clock_start(events);
    }
}

void drain_inherit(struct thread_events *child, const struct thread_events *parent,
                   struct replay_space *space)
{
    child->shadow = shadow_create(child->drain->replay, space, child->thread->record, 0);
    shadow_inherit(child->shadow, parent->shadow, parent->stopped_at);
    thread_clock_start(child);
}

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
        shadow_skip_to(events->shadow, opened);
    }
    return true;
}

static bool replay_all(struct thread_events *events, uint64_t limit)
{
    return replay_closed(events, ALL_SEGMENTS, limit) && replay_segment(events, limit);
}

/* If one event had to happen before another, it was committed before the other took its number. So
 * every event that those numbered below `horizon` depend on is in a ring that is looked at after
 * `horizon` was read. Numbers that were taken and never committed do no harm. */
static void replay_in_order(struct arena *arena)
{
    uint64_t horizon = arena_sequence(arena);
    AUTO_ARRAY ARRAY(struct thread_events *) waiting = {0};
    array_each(ring, &arena->rings) {
        struct thread_events *events = (*ring)->user;
        if (!events)
            continue;
        ring_look(*ring);
        if (!replay_all(events, 0))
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
            replay_all(*first, number >= impossible ? NO_SEQUENCE : MAX(limit, number + 1)))
            *first = waiting.items[--waiting.count];
    }
}

static void enqueue(struct thread_events *events)
{
    if (events->prev)
        return;
    events->segments_left = events->ring->segments;
    DL_APPEND(events->drain->queue, events);
}

static void dequeue(struct thread_events *events)
{
    if (events->prev)
        DL_DELETE(events->drain->queue, events);
    events->prev = NULL;
}

/* Whether its ring is full, and cannot be read while the thread runs. */
static bool would_spin(const struct thread_events *events)
{
    const struct drain *drain = events->drain;
    return events->prev && (events != drain->queue || drain->shares_core) &&
           ring_is_full(events->ring);
}

bool drain_hold(struct thread_events *events)
{
    if (!events->ring || !(would_spin(events) || events->must_yield))
        return false;
    enqueue(events);
    thread_transition(events->thread, THREAD_EVENT_HOLD);
    return true;
}

/* A thread with a request goes first, since it does nothing until it has an answer. */
static void enqueue_ready(struct drain *drain, struct arena *arena, uint64_t now_ns)
{
    size_t index = 0;
    for (struct ring *ring; (ring = arena_next_ready(arena, &index));) {
        struct thread_events *events = ring->user;
        enqueue(events);
        throttle_note_ready(events, now_ns);
        if (ring_has_request(ring)) {
            DL_DELETE(drain->queue, events);
            DL_PREPEND(drain->queue, events);
        } else if (would_spin(events) && events->thread->state == THREAD_RUNNING) {
            throttle_interrupt(events);
        }
    }
}

struct thread_events *drain_step(struct drain *drain, uint64_t now_ns)
{
    if (now_ns >= drain->sightings_ns)
        drain->sightings_ns = now_ns + sightings_take_all(drain->arenas, now_ns);
    struct arena *arena;
    DL_FOREACH(drain->arenas, arena)
        enqueue_ready(drain, arena, now_ns);
    struct thread_events *events = drain->queue;
    if (!events)
        return NULL;
    struct ring *ring = events->ring;
    ring_look(ring);
    drain->fullest = MAX(drain->fullest, 1 + 100 * ring_backlog(ring) / ring->segments);
    if (!replay_closed(events, SEGMENTS_PER_STEP, 0))
        replay_in_order(ring->arena);
    if (!ring_backlog(ring))
        ring_look(ring);
    events->segments_left -= MIN(events->segments_left, SEGMENTS_PER_STEP);
    if (ring_backlog(ring) && events->segments_left)
        return NULL;
    dequeue(events);
    if (ring_backlog(ring))
        enqueue(events);
    return events;
}

void drain_thread(struct thread_events *events)
{
    if (!events->ring)
        return;
    ring_look(events->ring);
    if (!replay_all(events, 0))
        replay_in_order(events->ring->arena);
}

void drain_and_reset(struct thread_events *events)
{
    if (!events->ring)
        return;
    drain_thread(events);
    /* It will not reach the place where the runtime marks the end of a wait for room. */
    if (ring_is_full(events->ring))
        shadow_skip_to(events->shadow, events->stopped_at);
    ring_reset(events->ring);
    sightings_forget(&events->sightings);
}

void drain_disconnect(struct thread_events *events)
{
    if (events->ring) {
        drain_thread(events);
        dequeue(events);
        throttle_forget(&events->drain->throttle, events);
        arena_return_ring(TAKE(events->ring));
        sightings_forget(&events->sightings);
    }
    if (!events->shadow)
        return;
    const struct registers *registers =
        thread_is_stopped(events->thread) ? thread_registers(events->thread) : NULL;
    if (registers && registers_sp(registers))
        shadow_catch_up(events->shadow, registers_pc(registers), registers_sp(registers));
    shadow_finish(TAKE(events->shadow), thread_clock_last_tick(events));
}

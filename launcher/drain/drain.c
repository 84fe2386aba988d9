#include "launcher/drain/drain.h"

#include <sys/param.h>
#include <unistd.h>

#include "arch/cache.h"
#include "launcher/drain/reading.h"
#include "launcher/drain/thread_clock.h"
#include "launcher/host/state_lock.h"
#include "launcher/replay/batch.h"
#include "launcher/replay/clock.h"

/* About 20 microseconds of work, after which stops and ready flags are looked at again. */
#define SEGMENTS_PER_STEP 2

/* Less work than this is done before workers would have woken up and handed it back. */
#define SEGMENTS_WORTH_LENDING 8

struct drain drain_create(struct replay *replay, unsigned core_count, unsigned reader_count)
{
    /* Reading an event takes about as long as making it, so half the cores are enough. */
    unsigned most = reader_count ?: (core_count + 1) / 2;
    struct drain drain = {.replay = replay,
                          .workers = workers_create(most > 1 ? most : 0, reading_for_loan),
                          .always_lends = reader_count > 1,
                          .throttle.core_count = core_count,
                          .shares_core = core_count == 1,
                          .releases_lines = core_count > 1 && cache_has_distant_cores(),
                          .launcher = activity_of(getpid(), getpid())};
    state_lock();
    if (drain.always_lends)
        workers_start_all(drain.workers);
    return drain;
}

void drain_free(struct drain *drain)
{
    state_unlock();
    workers_free(drain->workers);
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
    uint32_t notes = replay->timed     ? RING_NOTES_TICK
                     : replay->stamped ? RING_NOTES_WAIT
                                       : RING_NOTES_NOTHING;
    events->ring = arena_take_ring(arena, events, notes, events->drain->shares_core);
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

static void enqueue(struct thread_events *events)
{
    if (events->prev || events->loan.is_lent)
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

/* A ring that comes back from a worker has had its turn. It only passes through the queue, so that
 * drain_step returns its thread. */
static void end_loan(struct thread_events *events)
{
    shadow_write_kept_batches(events->shadow);
    events->segments_left = 0;
    DL_PREPEND(events->drain->queue, events);
}

static void recall(struct thread_events *events)
{
    if (!events->loan.is_lent)
        return;
    workers_recall(events->drain->workers, &events->loan);
    end_loan(events);
}

static void replay_in_order(struct arena *arena)
{
    array_each(ring, &arena->rings)
        if ((*ring)->user)
            recall((*ring)->user);
    reading_in_order(arena);
}

/* Whether it would soon be waiting for room in its ring. */
static bool would_spin(const struct thread_events *events)
{
    return (events->prev || events->loan.is_lent) && ring_is_crowded(events->ring);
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
        throttle_note_ready(&drain->throttle, events, now_ns);
        if (ring_has_request(ring)) {
            recall(events);
            DL_DELETE(drain->queue, events);
            DL_PREPEND(drain->queue, events);
        } else if (would_spin(events) && events->thread->state == THREAD_RUNNING) {
            throttle_interrupt(events);
        }
    }
}

/* Returns the ring's backlog. */
static uint32_t look_at(struct thread_events *events)
{
    struct ring *ring = events->ring;
    ring_look(ring);
    uint32_t backlog = ring_backlog(ring);
    events->drain->fullest = MAX(events->drain->fullest, 1 + 100 * backlog / ring->segments);
    return backlog;
}

static bool may_lend(const struct thread_events *events)
{
    return events->segments_left && !events->needs_main_thread && !ring_has_request(events->ring);
}

/* One ring is read no faster by another thread. */
static bool needs_workers(struct drain *drain)
{
    if (!workers_are_allowed(drain->workers))
        return false;
    if (drain->always_lends || workers_loan_count(drain->workers))
        return true;
    uint32_t rings = 0, segments = 0;
    for (struct thread_events *events = drain->queue; events; events = events->next) {
        if (!may_lend(events))
            continue;
        segments += look_at(events);
        if (++rings > 1 && segments >= SEGMENTS_WORTH_LENDING)
            return true;
    }
    return false;
}

static void lend_queue(struct drain *drain)
{
    for (struct thread_events *events = drain->queue, *next; events; events = next) {
        next = events->next;
        if (may_lend(events) && look_at(events) && workers_lend(drain->workers, &events->loan))
            dequeue(events);
    }
}

static bool is_alone_in_arena(const struct thread_events *events)
{
    array_each(ring, &events->ring->arena->rings)
        if ((*ring)->user && (*ring)->user != events)
            return false;
    return true;
}

static void read_a_little(struct thread_events *events)
{
    if (!look_at(events))
        return;
    /* A lone ring is in order as it is. Ordering would read up to where its thread is writing, and
     * take those cache lines from it. */
    uint64_t limit = is_alone_in_arena(events) ? NO_SEQUENCE : 0;
    /* Workers must be able to get the lock, however long the main thread has rings of its own. */
    bool has_company = workers_loan_count(events->drain->workers);
    if (has_company)
        state_unlock();
    bool is_done = reading_some(events, SEGMENTS_PER_STEP, limit);
    if (has_company)
        state_lock();
    if (!is_done)
        replay_in_order(events->ring->arena);
    events->segments_left -= MIN(events->segments_left, SEGMENTS_PER_STEP);
}

/* A lone thread that is faster than the launcher goes on when its ring is half empty, so that the
 * launcher never has to wait for it to start again. */
static bool may_go_on_early(const struct thread_events *events)
{
    const struct drain *drain = events->drain;
    return events->thread->state == THREAD_HELD && !drain->shares_core &&
           !drain->throttle.waiting && ring_backlog(events->ring) <= events->ring->segments / 2;
}

struct thread_events *drain_step(struct drain *drain, uint64_t now_ns)
{
    if (now_ns >= drain->sightings_ns)
        drain->sightings_ns = now_ns + sightings_take_all(drain->arenas, now_ns);
    for (struct loan *loan; (loan = workers_take_finished(drain->workers));)
        end_loan(thread_events_of(loan));
    struct arena *arena;
    DL_FOREACH(drain->arenas, arena)
        enqueue_ready(drain, arena, now_ns);
    if (needs_workers(drain))
        lend_queue(drain);

    struct thread_events *events = drain->queue;
    if (!events)
        return NULL;
    struct ring *ring = events->ring;
    if (events->segments_left)
        read_a_little(events);
    if (!ring_backlog(ring))
        ring_look(ring);
    if (ring_backlog(ring) && events->segments_left && !may_go_on_early(events))
        return NULL;
    dequeue(events);
    if (ring_backlog(ring))
        enqueue(events);
    return events;
}

size_t drain_busy_readers(const struct drain *drain)
{
    return drain_has_work(drain) + workers_busy_count(drain->workers);
}

void drain_thread(struct thread_events *events)
{
    if (!events->ring)
        return;
    recall(events);
    ring_look(events->ring);
    if (!reading_all(events, 0))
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
    /* A call that ended unseen, as in a cancelled thread, is timed up to now. */
    uint64_t tick = thread_clock_last_tick(events);
    shadow_advance_to(events->shadow, tick);
    if (registers && registers_sp(registers))
        shadow_catch_up(
            events->shadow, registers_pc(registers),
            shadow_running_sp(events->shadow, registers_pc(registers), registers_sp(registers)));
    shadow_finish(TAKE(events->shadow), tick);
}

#include "launcher/drain/sightings.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "launcher/drain/drain.h"
#include "launcher/replay/batch.h"

#define PERIOD_NS NS_PER_MS

/* With very many threads the period grows, so that sightings take about a fiftieth of a core. */
#define NS_PER_RING (4 * NS_PER_US)

/* If a look at a ring took longer, the launcher lost its core, and the time of the look is unknown.
 */
#define MAX_LOOK_NS (10 * NS_PER_US)

/* Rings are drained at each checkpoint, so only a target that writes over its ring has so many. */
#define MAX_WAITING 65536

/* Asking the kernel costs some microseconds, so short waits are not asked about. */
#define SHORTEST_WAIT_NS (8 * NS_PER_MS)

/* A return that is inferred shows only at the next event, which after a long wait would put it at
 * the wait's end. No function with such returns makes a system call, so a wait shows it too. True
 * just once for each place in the ring. */
static bool is_newly_blocked(struct thread_events *events, struct sighting sighting)
{
    struct sightings *sightings = &events->sightings;
    if (sighting.position != sightings->position) {
        sightings->position = sighting.position;
        sightings->since_ns = sighting.run_ns;
        sightings->ask_after_ns = SHORTEST_WAIT_NS;
    }
    if (sighting.run_ns - sightings->since_ns < sightings->ask_after_ns)
        return false;
    /* A thread that is slow to leave a stop looks blocked too. A followed handler's barrier is
     * removed at the stop before its rt_sigreturn, so the top frame is then the interrupted one. */
    struct blocked_call call;
    bool is_blocked = activity_blocked_call(&events->thread->activity, &call) && call.number >= 0 &&
                      call.number != SYS_rt_sigreturn &&
                      ring_peek(events->ring) == sighting.position;
    sightings->ask_after_ns = is_blocked ? UINT64_MAX : 2 * sightings->ask_after_ns;
    return is_blocked;
}

static void take(struct thread_events *events)
{
    const struct replay *replay = events->drain->replay;
    struct sightings *sightings = &events->sightings;
    if (sightings->list.count >= MAX_WAITING)
        return;
    uint64_t before_ns = replay_now_ns(replay);
    struct sighting sighting = {ring_peek(events->ring), replay_now_ns(replay), false};
    if (!sighting.position || sighting.run_ns - before_ns > MAX_LOOK_NS)
        return;
    sightings->last_ns = sighting.run_ns;
    sighting.is_blocked = is_newly_blocked(events, sighting);
    /* Of a thread that stays in one place, the first sighting and the last are enough. */
    if (sightings->list.count - sightings->next >= 2 && !array_last(&sightings->list)->is_blocked &&
        array_last(&sightings->list)[0].position == sighting.position &&
        array_last(&sightings->list)[-1].position == sighting.position)
        sightings->list.count--;
    array_push(&sightings->list, sighting);
}

/* The look at the ring is under the mutex too. Otherwise a worker could pass the place before it is
 * in the list. */
void sightings_take(struct thread_events *events)
{
    if (!events->ring || events->drain->replay->timed)
        return;
    pthread_mutex_lock(&events->sightings.mutex);
    take(events);
    pthread_mutex_unlock(&events->sightings.mutex);
}

void sightings_take_if_due(struct thread_events *events, uint64_t now_ns)
{
    if (now_ns - events->drain->replay->first_ns >= events->sightings.last_ns + PERIOD_NS / 2)
        sightings_take(events);
}

uint64_t sightings_take_all(struct arena *arenas, uint64_t now_ns)
{
    uint64_t rings = 0;
    struct arena *arena;
    DL_FOREACH(arenas, arena) {
        rings += arena->rings.count;
        array_each(ring, &arena->rings)
            if ((*ring)->user)
                sightings_take_if_due((*ring)->user, now_ns);
    }
    return MAX(PERIOD_NS, rings * NS_PER_RING);
}

/* A busy thread always has a sighting ahead of replay, so the list is never empty by itself. */
static void drop_reached(struct sightings *sightings)
{
    size_t left = sightings->list.count - sightings->next;
    if (!sightings->next || sightings->next < left)
        return;
    memcpy(sightings->list.items, sightings->list.items + sightings->next,
           left * sizeof *sightings->list.items);
    sightings->list.count = left;
    sightings->next = 0;
}

/* Drops the first if it `was_reached`, and returns the one that then is first. If there is none,
 * the position is 0, and the time is one that no later sighting precedes. */
static struct sighting next_sighting(struct thread_events *events, bool was_reached)
{
    struct sightings *sightings = &events->sightings;
    pthread_mutex_lock(&sightings->mutex);
    sightings->next += was_reached;
    drop_reached(sightings);
    struct sighting next = sightings->next < sightings->list.count
                               ? sightings->list.items[sightings->next]
                               : (struct sighting){.run_ns = replay_now_ns(events->drain->replay)};
    pthread_mutex_unlock(&sightings->mutex);
    return next;
}

const uint64_t *sightings_replay(struct thread_events *events, const uint64_t *at,
                                 const uint64_t *end, uint64_t limit)
{
    for (bool was_reached = false;; was_reached = true) {
        struct sighting sighting = next_sighting(events, was_reached);
        shadow_expect_time(events->shadow, sighting.run_ns);
        if (!sighting.position)
            break;
        const uint64_t *place = ring_word_at(events->ring, sighting.position);
        if (place < at || place > end)
            break;
        at = shadow_replay(events->shadow, at, place, limit, &events->waits_for);
        if (events->waits_for != NO_SEQUENCE)
            return at;
        if (sighting.is_blocked)
            shadow_pop_inferred(events->shadow);
        shadow_expect_time(events->shadow, 0);
        shadow_mark_time(events->shadow, sighting.run_ns);
    }
    at = shadow_replay(events->shadow, at, end, limit, &events->waits_for);
    shadow_expect_time(events->shadow, 0);
    return at;
}

void sightings_forget(struct sightings *sightings)
{
    array_free(&sightings->list);
    sightings->next = 0;
}

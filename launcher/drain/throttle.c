#include "launcher/drain/throttle.h"

#include "launcher/features/sampling/sampler.h"

#define TURN_NS (2 * NS_PER_MS)

static void admit(struct throttle *throttle, struct ring *ring, uint64_t now_ns)
{
    ring->turn_began_ns = ring->heard_ns = now_ns;
    array_push(&throttle->running, ring);
}

static void dismiss(struct throttle *throttle, size_t index)
{
    throttle->running.items[index] = throttle->running.items[--throttle->running.count];
}

static void stop_waiting(struct throttle *throttle, struct ring *ring)
{
    if (ring->prev_waiting)
        DL_DELETE2(throttle->waiting, ring, prev_waiting, next_waiting);
    ring->prev_waiting = NULL;
}

void throttle_wait(struct throttle *throttle, struct ring *ring)
{
    ring->makes_way = false;
    if (!ring->prev_waiting)
        DL_APPEND2(throttle->waiting, ring, prev_waiting, next_waiting);
}

/* A thread is also quiet while it waits for a core, which it gets within a time slice or two. */
static bool has_gone_quiet(const struct ring *ring, bool launcher_idle, uint64_t now_ns)
{
    uint64_t quiet_ns = now_ns - ring->heard_ns;
    return quiet_ns >= 2 * TURN_NS || (launcher_idle && quiet_ns >= THROTTLE_QUIET_NS &&
                                       !sampler_finds_runnable(ring->thread));
}

struct thread *throttle_next(struct throttle *throttle, bool launcher_idle, uint64_t now_ns)
{
    for (size_t i = throttle->running.count; i--;) {
        struct ring *ring = throttle->running.items[i];
        bool runs =
            ring->thread->state == THREAD_RUNNING && !has_gone_quiet(ring, launcher_idle, now_ns);
        bool was_heard = ring->heard_ns > ring->turn_began_ns;
        if (runs && (!throttle->waiting || !was_heard || now_ns < ring->turn_began_ns + TURN_NS))
            continue;
        dismiss(throttle, i);
        ring->makes_way = runs;
        if (runs)
            thread_interrupt(ring->thread);
    }
    size_t places = throttle->places ? throttle->places : launcher_idle;
    while (throttle->waiting && throttle->running.count < places) {
        struct ring *ring = throttle->waiting;
        stop_waiting(throttle, ring);
        if (ring->thread->state == THREAD_HELD) {
            admit(throttle, ring, now_ns);
            return ring->thread;
        }
    }
    return NULL;
}

void throttle_forget(struct throttle *throttle, struct ring *ring)
{
    stop_waiting(throttle, ring);
    ring->makes_way = false;
    for (size_t i = throttle->running.count; i--;)
        if (throttle->running.items[i] == ring)
            dismiss(throttle, i);
}

#include "launcher/rings/turns.h"

#include "launcher/sampling/sampler.h"

#define TURN_NS (2 * NS_PER_MS)

static void admit(struct turns *turns, struct ring *ring, uint64_t now_ns)
{
    ring->turn_began_ns = ring->heard_ns = now_ns;
    array_push(&turns->running, ring);
}

static void dismiss(struct turns *turns, size_t index)
{
    turns->running.items[index] = turns->running.items[--turns->running.count];
}

static void stop_waiting(struct turns *turns, struct ring *ring)
{
    if (ring->prev_waiting)
        DL_DELETE2(turns->waiting, ring, prev_waiting, next_waiting);
    ring->prev_waiting = NULL;
}

void turns_wait(struct turns *turns, struct ring *ring)
{
    ring->makes_way = false;
    if (!ring->prev_waiting)
        DL_APPEND2(turns->waiting, ring, prev_waiting, next_waiting);
}

/* A thread is also quiet while it waits for a core, which it gets within a time slice or two. */
static bool has_gone_quiet(const struct ring *ring, bool launcher_idle, uint64_t now_ns)
{
    uint64_t quiet_ns = now_ns - ring->heard_ns;
    return quiet_ns >= 2 * TURN_NS ||
           (launcher_idle && quiet_ns >= TURNS_QUIET_NS && !sampler_finds_runnable(ring->thread));
}

struct thread *turns_next(struct turns *turns, bool launcher_idle, uint64_t now_ns)
{
    for (size_t i = turns->running.count; i--;) {
        struct ring *ring = turns->running.items[i];
        bool runs =
            ring->thread->state == THREAD_RUNNING && !has_gone_quiet(ring, launcher_idle, now_ns);
        bool was_heard = ring->heard_ns > ring->turn_began_ns;
        if (runs && (!turns->waiting || !was_heard || now_ns < ring->turn_began_ns + TURN_NS))
            continue;
        dismiss(turns, i);
        ring->makes_way = runs;
        if (runs)
            thread_interrupt(ring->thread);
    }
    size_t places = turns->places ? turns->places : launcher_idle;
    while (turns->waiting && turns->running.count < places) {
        struct ring *ring = turns->waiting;
        stop_waiting(turns, ring);
        if (ring->thread->state == THREAD_HELD) {
            admit(turns, ring, now_ns);
            return ring->thread;
        }
    }
    return NULL;
}

void turns_forget(struct turns *turns, struct ring *ring)
{
    stop_waiting(turns, ring);
    ring->makes_way = false;
    for (size_t i = turns->running.count; i--;)
        if (turns->running.items[i] == ring)
            dismiss(turns, i);
}

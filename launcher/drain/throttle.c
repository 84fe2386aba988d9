#include "launcher/drain/throttle.h"

#define QUANTUM_NS (2 * NS_PER_MS)

static void admit(struct throttle *throttle, struct thread_events *events, uint64_t now_ns)
{
    events->admitted_ns = events->ready_ns = now_ns;
    array_push(&throttle->running, events);
}

static void dismiss(struct throttle *throttle, size_t index)
{
    throttle->running.items[index] = throttle->running.items[--throttle->running.count];
}

static void stop_waiting(struct throttle *throttle, struct thread_events *events)
{
    if (events->prev_waiting)
        DL_DELETE2(throttle->waiting, events, prev_waiting, next_waiting);
    events->prev_waiting = NULL;
}

void throttle_add_thread(const struct throttle *throttle, struct thread_events *events)
{
    events->must_yield = throttle->waiting != NULL;
}

void throttle_note_ready(struct thread_events *events, uint64_t now_ns)
{
    events->ready_ns = now_ns;
}

void throttle_interrupt(struct thread_events *events)
{
    events->must_yield = true;
    thread_interrupt(events->thread);
}

void throttle_wait(struct throttle *throttle, struct thread_events *events)
{
    events->must_yield = false;
    if (!events->prev_waiting)
        DL_APPEND2(throttle->waiting, events, prev_waiting, next_waiting);
}

/* A thread is also quiet while it waits for a core, which it gets within a time slice or two. */
static bool has_gone_quiet(const struct thread_events *events, bool launcher_idle, uint64_t now_ns)
{
    uint64_t quiet_ns = now_ns - events->ready_ns;
    return quiet_ns >= 2 * QUANTUM_NS || (launcher_idle && quiet_ns >= THROTTLE_QUIET_NS &&
                                          !activity_is_runnable(&events->thread->activity));
}

struct thread_events *throttle_next(struct throttle *throttle, size_t readers, uint64_t now_ns)
{
    for (size_t i = throttle->running.count; i--;) {
        struct thread_events *events = throttle->running.items[i];
        bool runs =
            events->thread->state == THREAD_RUNNING && !has_gone_quiet(events, !readers, now_ns);
        bool has_logged = events->ready_ns > events->admitted_ns;
        if (runs &&
            (!throttle->waiting || !has_logged || now_ns < events->admitted_ns + QUANTUM_NS))
            continue;
        dismiss(throttle, i);
        events->must_yield = false;
        if (runs)
            throttle_interrupt(events);
    }
    while (throttle->waiting && throttle->running.count + readers < throttle->core_count) {
        struct thread_events *events = throttle->waiting;
        stop_waiting(throttle, events);
        if (events->thread->state == THREAD_HELD) {
            admit(throttle, events, now_ns);
            return events;
        }
    }
    return NULL;
}

void throttle_forget(struct throttle *throttle, struct thread_events *events)
{
    stop_waiting(throttle, events);
    events->must_yield = false;
    for (size_t i = throttle->running.count; i--;)
        if (throttle->running.items[i] == events)
            dismiss(throttle, i);
}

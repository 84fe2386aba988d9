#include "launcher/drain/throttle.h"

#include <sys/param.h>

#include "launcher/drain/thread_clock.h"

#define QUANTUM_NS (2 * NS_PER_MS)
#define LONGEST_TURN_NS (2 * QUANTUM_NS)

static void admit(struct throttle *throttle, struct thread_events *events, uint64_t now_ns)
{
    events->admitted_ns = events->ready_ns = now_ns;
    events->admitted_arrivals = events->thread->delays.use.arrivals;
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

static void set_rival(struct throttle *throttle, struct thread_events *events, bool is_rival)
{
    throttle->rival_count += (size_t)(is_rival - events->is_rival);
    events->is_rival = is_rival;
}

void throttle_add_thread(const struct throttle *throttle, struct thread_events *events)
{
    events->must_yield = throttle->waiting != NULL;
}

void throttle_note_ready(struct throttle *throttle, struct thread_events *events, uint64_t now_ns)
{
    events->ready_ns = now_ns;
    if (events->is_rival)
        throttle->rival_ready_ns = now_ns;
}

void throttle_interrupt(struct thread_events *events)
{
    events->must_yield = true;
    thread_interrupt(events->thread);
}

bool throttle_awaits_rival(const struct thread_events *events)
{
    return events->must_yield && events->is_rival;
}

void throttle_wait(struct throttle *throttle, struct thread_events *events)
{
    events->must_yield = false;
    set_rival(throttle, events, thread_clock_is_busy(events));
    if (!events->prev_waiting)
        DL_APPEND2(throttle->waiting, events, prev_waiting, next_waiting);
}

/* A thread is also quiet while it waits for a core, which it gets within a time slice or two. */
static bool has_gone_quiet(const struct thread_events *events, bool launcher_idle, uint64_t now_ns)
{
    uint64_t quiet_ns = now_ns - events->ready_ns;
    return quiet_ns >= LONGEST_TURN_NS || (launcher_idle && quiet_ns >= THROTTLE_QUIET_NS &&
                                           !activity_is_runnable(&events->thread->activity));
}

/* A rival that works without making calls would get ahead of those that are held, and so would not
 * wait for them as it does untraced. It goes on taking turns while any of them makes calls. One
 * that has yet to get a core would lose its turn. */
static bool works_among_rivals(const struct throttle *throttle, struct thread_events *events,
                               uint64_t now_ns)
{
    struct activity *activity = &events->thread->activity;
    return events->is_rival && events->thread->state == THREAD_RUNNING && throttle->waiting &&
           now_ns < throttle->rival_ready_ns + throttle->rival_count * LONGEST_TURN_NS &&
           activity_is_runnable(activity) &&
           activity_cpu_use(activity).arrivals > events->admitted_arrivals;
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
        if (runs || works_among_rivals(throttle, events, now_ns))
            throttle_interrupt(events);
        else if (events->thread->state != THREAD_HELD)
            set_rival(throttle, events, false);
    }
    while (throttle->waiting && throttle->running.count + readers < throttle->core_count) {
        struct thread_events *events = throttle->waiting;
        stop_waiting(throttle, events);
        if (events->thread->state == THREAD_HELD) {
            admit(throttle, events, now_ns);
            return events;
        }
        set_rival(throttle, events, false);
    }
    return NULL;
}

double throttle_wait_rate(const struct throttle *throttle, const struct thread_events *events)
{
    return events->is_rival && throttle->rival_count > throttle->core_count
               ? (double)throttle->rival_count / (double)throttle->core_count - 1
               : 0;
}

bool throttle_holds_rival(const struct throttle *throttle)
{
    return throttle->rival_count > MAX(throttle->running.count, throttle->core_count);
}

void throttle_forget(struct throttle *throttle, struct thread_events *events)
{
    set_rival(throttle, events, false);
    stop_waiting(throttle, events);
    events->must_yield = false;
    for (size_t i = throttle->running.count; i--;)
        if (throttle->running.items[i] == events)
            dismiss(throttle, i);
}

#include "launcher/drain/slow_work.h"

#include <errno.h>

#define PERIOD_NS NS_PER_MS

struct job {
    void (*work)(void *context);
    void *context;
};

static void *do_job(void *argument)
{
    const struct job *job = argument;
    job->work(job->context);
    return NULL;
}

static bool ends_soon(pthread_t thread)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t until_ns = clock_ns_of(now) + PERIOD_NS;
    struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};
    return pthread_timedjoin_np(thread, NULL, &until) != ETIMEDOUT;
}

/* Returns whether any thread with a ring still runs. */
static bool stop_waiting_threads(const struct drain *drain)
{
    bool any_runs = false;
    for (const struct arena *arena = drain->arenas; arena; arena = arena->next)
        array_each(ring, &arena->rings) {
            const struct thread_events *events = (*ring)->user;
            if (!events || events->thread->state != THREAD_RUNNING)
                continue;
            if (ring_keeps_waiting(*ring))
                thread_interrupt(events->thread);
            any_runs |= !events->thread->interrupted;
        }
    return any_runs;
}

void slow_work_run(const struct drain *drain, void (*work)(void *context), void *context)
{
    pthread_t thread;
    struct job job = {work, context};
    if (!stop_waiting_threads(drain) || pthread_create(&thread, NULL, do_job, &job) != 0) {
        work(context);
        return;
    }
    while (!ends_soon(thread))
        stop_waiting_threads(drain);
}

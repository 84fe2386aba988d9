#include "launcher/restart/wait_start.h"

#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "launcher/restart/call_rules.h"

/* NTP may slew the monotonic clock by a part in 2000, and does not slew the scheduler's. */
#define DRIFT_PARTS 1000

static int64_t last_run_ns(const struct activity *activity)
{
    return (int64_t)(activity_last_run_ms(activity) * NS_PER_MS);
}

/* Each core's clock stands still during interrupts, and while a hypervisor runs something else. The
 * launcher reads its own on each core that `tid` may use, and finds how far the slowest is behind
 * the monotonic clock. False if it may not use them all. */
static bool measure_lag(tid_t tid, int64_t *lag)
{
    cpu_set_t own, cores;
    if (sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_getaffinity(tid, sizeof cores, &cores) != 0)
        return false;
    struct activity launcher = activity_of(getpid(), gettid());
    bool visited_all = true;
    *lag = INT64_MIN;
    for (size_t core = 0; core < CPU_SETSIZE && visited_all; core++) {
        if (!CPU_ISSET(core, &cores))
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        visited_all = sched_setaffinity(0, sizeof one, &one) == 0;
        int64_t core_ns = last_run_ns(&launcher);
        *lag = MAX(*lag, (int64_t)clock_now_ns() - core_ns);
    }
    sched_setaffinity(0, sizeof own, &own);
    return visited_all;
}

/* A blocked thread last ran when it began to wait, or later. */
struct wait_start wait_start_before_attach(struct thread *thread)
{
    /* All threads are seized within moments, so one measurement serves. */
    static bool measured, known;
    static int64_t lag;

    uint64_t sleeps = activity_sleeps(&thread->activity);
    struct blocked_call call;
    if (!sleeps || !activity_blocked_call(&thread->activity, &call) || !call_rule_for(call.number))
        return (struct wait_start){0};
    int64_t last_run = last_run_ns(&thread->activity);
    if (last_run && !measured)
        known = measure_lag(thread->tid, &lag);
    measured |= last_run != 0;
    int64_t start = last_run + lag, now = (int64_t)clock_now_ns();
    if (!last_run || !known || start <= 0 || start >= now)
        return (struct wait_start){0};
    return (struct wait_start){(uint64_t)(start + (now - start) / DRIFT_PARTS), sleeps};
}

uint64_t wait_start_at_stop(struct thread *thread, struct wait_start before_attach)
{
    /* It is the same wait only if the thread has not slept since, but for this stop. */
    if (before_attach.ns && activity_sleeps(&thread->activity) <= before_attach.sleeps + 1)
        return before_attach.ns;
    return activity_blocked_since(&thread->activity);
}

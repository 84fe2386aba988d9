#include "launcher/drain/pace.h"

#include <sys/param.h>

#include "base/clock.h"

#define SHORTEST_NAP_NS (30 * NS_PER_US)
#define LONGEST_NAP_NS (4 * NS_PER_MS)

/* A burst of calls fills the largest ring in no less than this. On one core, rings are larger. */
#define BUSY_NAP_NS (200 * NS_PER_US)
#define ONE_CORE_BUSY_NAP_NS NS_PER_MS

/* A nap is at most the time since the last event or request, divided by this. */
#define QUIET_TO_NAP 8

/* A short-lived program makes a dozen stops and requests, and waking from a nap costs each of them
 * more than handling it. */
#define SPIN_AFTER_EXEC_NS NS_PER_MS

#define TOO_FULL_PERCENT 40

struct pace pace_start(unsigned core_count)
{
    uint64_t now = clock_now_ns();
    return (struct pace){core_count, SHORTEST_NAP_NS, now, now, now};
}

void pace_expect_requests(struct pace *pace, bool is_exec)
{
    pace->request_ns = clock_now_ns();
    if (is_exec)
        pace->exec_ns = pace->request_ns;
}

uint64_t pace_next_nap(struct pace *pace, unsigned fullest, size_t thread_count)
{
    uint64_t now = clock_now_ns();
    if (fullest)
        pace->events_ns = now;
    uint64_t busy = pace->core_count > 1 ? BUSY_NAP_NS : ONE_CORE_BUSY_NAP_NS;
    uint64_t longest = MIN(MAX(busy, (now - pace->events_ns) / QUIET_TO_NAP), LONGEST_NAP_NS);
    pace->nap_ns = fullest > TOO_FULL_PERCENT ? pace->nap_ns / 2 : pace->nap_ns + pace->nap_ns / 8;
    pace->nap_ns = MAX(SHORTEST_NAP_NS, MIN(pace->nap_ns, longest));

    if (now - pace->exec_ns < SPIN_AFTER_EXEC_NS && pace->core_count > 1 &&
        thread_count <= pace->core_count)
        return 0;
    return MIN(pace->nap_ns, MAX(SHORTEST_NAP_NS, (now - pace->request_ns) / QUIET_TO_NAP));
}

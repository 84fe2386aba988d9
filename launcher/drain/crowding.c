#include "launcher/drain/crowding.h"

#include <sys/param.h>

#include "base/clock.h"

/* A thread that starts or wakes keeps its core for about this long, however many others want it. */
#define TIME_SLICE_NS ((int64_t)(4 * NS_PER_MS))

/* A thread that has slept for longer counts as busy again after this much work. */
#define LONGEST_SLEEP_NS ((int64_t)NS_PER_S)

/* If no stop has found the thread in its own code during this much work, that work is so short
 * between probes that it hides in their shadow. A stop in a probe then serves as well. */
#define OVERDUE_NS (8 * NS_PER_MS)

/* The wait for older work would go to the wrong function. */
#define MOST_UNPAID_NS (12 * NS_PER_MS)

void crowding_note_sleep(struct crowding *crowding, uint64_t ns)
{
    crowding->busy_ns = MAX(crowding->busy_ns - (int64_t)ns, -LONGEST_SLEEP_NS);
}

bool crowding_is_busy(const struct crowding *crowding)
{
    return crowding->busy_ns > -TIME_SLICE_NS;
}

void crowding_note_work(struct crowding *crowding, uint64_t ns)
{
    int64_t busy_ns = crowding->busy_ns + (int64_t)ns;
    crowding->busy_ns = MIN(busy_ns, TIME_SLICE_NS);
    crowding->unpaid_ns =
        MIN(crowding->unpaid_ns + (uint64_t)(busy_ns - crowding->busy_ns), MOST_UNPAID_NS);
}

uint64_t crowding_take_wait(struct crowding *crowding, double rate, uint64_t stop_ns,
                            bool in_program)
{
    if (rate <= 0) {
        crowding->unpaid_ns = 0;
        return 0;
    }
    uint64_t due_ns = crowding->unpaid_ns - (in_program ? 0 : MIN(crowding->unpaid_ns, OVERDUE_NS));
    uint64_t paid_ns = MIN(due_ns, (uint64_t)((double)stop_ns / rate));
    crowding->unpaid_ns -= paid_ns;
    return (uint64_t)((double)paid_ns * rate);
}

/* Plans that outlive the launcher that made them, and are read back by another. */
#include "arch/aarch64/encoding.h"
#include "arch/aarch64/runtime.h"
#include "arch/plan.h"
#include "base/hash.h"

/* The way out of a stub depends only on its point and on the frame, which the runtime's code shows.
 */
uint64_t plan_format(void)
{
    uint64_t sizes = sizeof(struct stub_group) << 24 | sizeof(struct patch) << 16 |
                     sizeof(struct point) << 8 | ticks_shift();
    return XXH3_64bits_withSeed(runtime_start, runtime_offset(runtime_end),
                                XXH3_64bits_withSeed(VERSION, sizeof VERSION, sizes));
}

static bool is_sound(const struct plan *plan, const struct point *point)
{
    size_t earliest = point > plan->points.items ? point[-1].offset : runtime_offset(runtime_end);
    return point->offset < plan->stubs.count && point->offset >= earliest &&
           *(const uint8_t *)&point->logs <= 1 && *(const uint8_t *)&point->log.fetches <= 1 &&
           (!point->logs || point < array_last(&plan->points));
}

bool plan_accept(struct plan *plan)
{
    if (plan->stubs.count < runtime_offset(runtime_end) || !plan_accept_tables(plan))
        return false;
    array_each(patch, &plan->patches)
        if (patch->size != WORD_SIZE)
            return false;
    array_each(point, &plan->points)
        if (!is_sound(plan, point))
            return false;
    return true;
}

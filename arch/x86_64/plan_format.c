/* Plans that outlive the launcher that made them, and are read back by another. */
#include <sys/param.h>

#include "arch/plan.h"
#include "arch/x86_64/count.h"
#include "base/hash.h"

#define MAX_PUSH_SIZE INSTRUCTION_MAX_SIZE

/* The way out of a stub is worked out from the shapes of its log sequences, so the format is made
 * of the code of each shape. */
static uint64_t hash_format(void)
{
    AUTO_ARRAY byte_array code = {0};
    log_emit_runtime(&code);
    for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
        for (unsigned flags = 0; flags < 1 << 4; flags++) {
            struct log_shape shape = {.kind = (uint8_t)kind,
                                      .timed = flags & 1,
                                      .small_stack = flags & 2,
                                      .in_call = flags & 4,
                                      .lean = flags & 8};
            log_emit_slow_path(&code, 0, log_emit(&code, shape, 0, NULL).slow_branch);
        }
    for (unsigned flags = 0; flags < 1 << 2; flags++)
        log_emit(&code,
                 (struct log_shape){EVENT_VALUE, .timed = flags & 1, .fetch_size = 1,
                                    .saves_all = flags & 2},
                 0, NULL);
    for (unsigned kind = COUNT_CALL; kind < COUNT_KIND_END; kind++)
        for (unsigned flags = 0; flags < 1 << 3; flags++)
            log_emit(&code,
                     (struct log_shape){(uint8_t)kind, .small_stack = flags & 1,
                                        .in_call = flags & 2, .lean = flags & 4},
                     0, NULL);
    const size_t sizes[] = {sizeof(struct stub_group), sizeof(struct patch), sizeof(struct point)};
    array_append(&code, VERSION, sizeof VERSION);
    array_append(&code, sizes, sizeof sizes);
    return XXH3_64bits(code.items, code.count);
}

uint64_t plan_format(void)
{
    static uint64_t format;
    return format ? format : (format = hash_format());
}

static bool is_sound(const struct plan *plan, const struct point *point)
{
    const struct point *first = plan->points.items;
    if (point->offset >= plan->stubs.count || *(const uint8_t *)&point->logs > 1 ||
        point->offset < (point > first ? point[-1].offset : log_runtime_size()))
        return false;
    if (point->role == POINT_SLOW_PATH) {
        size_t back = log_slow_path_returns_to(plan->stubs.items, point->offset);
        return !point->logs && back >= first->offset && back < point->offset;
    }
    return !point->logs ||
           (point < array_last(&plan->points) &&
            (point->log.kind < EVENT_KIND_COUNT || count_is_kind(point->log.kind)) &&
            point->log.push_size <= MAX_PUSH_SIZE);
}

bool plan_accept(struct plan *plan)
{
    if (plan->stubs.count < log_runtime_size() || !plan_accept_tables(plan))
        return false;
    /* A log sequence is read whole, wherever its point says that it starts. */
    array_reserve(&plan->stubs, LOG_MAX_SIZE);
    memset(plan->stubs.items + plan->stubs.count, 0, LOG_MAX_SIZE);
    array_each(point, &plan->points)
        if (!is_sound(plan, point))
            return false;
    return true;
}

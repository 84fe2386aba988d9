#include "launcher/features/heap/range_set.h"

#include <sys/param.h>

/* The ranges from `first` up to `end` touch or overlap another. */
struct neighbours {
    size_t first, end;
};

static struct neighbours neighbours_of(const struct range_set *set, struct address_range range)
{
    return (struct neighbours){range.start ? array_count_up_to(&set->ranges, end, range.start - 1)
                                           : 0,
                               array_count_up_to(&set->ranges, start, range.end)};
}

static void replace(struct range_set *set, struct neighbours old, const struct address_range *fresh,
                    size_t count)
{
    size_t later = set->ranges.count - old.end;
    array_reserve(&set->ranges, count);
    struct address_range *at = set->ranges.items + old.first;
    memmove(at + count, set->ranges.items + old.end, later * sizeof *at);
    memcpy(at, fresh, count * sizeof *at);
    set->ranges.count = old.first + count + later;
}

void range_set_add(struct range_set *set, struct address_range range)
{
    if (range.start >= range.end)
        return;
    struct neighbours old = neighbours_of(set, range);
    if (old.first < old.end)
        range = (struct address_range){MIN(range.start, set->ranges.items[old.first].start),
                                       MAX(range.end, set->ranges.items[old.end - 1].end)};
    replace(set, old, &range, 1);
}

void range_set_remove(struct range_set *set, struct address_range range)
{
    struct neighbours old = neighbours_of(set, range);
    if (range.start >= range.end || old.first >= old.end)
        return;
    struct address_range left[2];
    size_t count = 0;
    if (set->ranges.items[old.first].start < range.start)
        left[count++] = (struct address_range){set->ranges.items[old.first].start, range.start};
    if (set->ranges.items[old.end - 1].end > range.end)
        left[count++] = (struct address_range){range.end, set->ranges.items[old.end - 1].end};
    replace(set, old, left, count);
}

const struct address_range *range_set_from(const struct range_set *set, target_addr address)
{
    size_t index = array_count_up_to(&set->ranges, end, address);
    return index < set->ranges.count ? &set->ranges.items[index] : NULL;
}

bool range_set_holds(const struct range_set *set, target_addr address)
{
    const struct address_range *range = range_set_from(set, address);
    return range && range->start <= address;
}

struct range_set range_set_copy(const struct range_set *set)
{
    struct range_set copy;
    array_copy(&copy.ranges, &set->ranges);
    return copy;
}

void range_set_free(struct range_set *set)
{
    array_free(&set->ranges);
}

#include "launcher/features/heap/slices.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/sort.h"

#define SHORTEST_NS (2 * NS_PER_MS)

/* A slice lasts for the run so far divided by this, unless a checkpoint ends it sooner. */
#define RUN_TO_SLICE 100

/* While the program is busy, it lasts at least this long for each site that it has to record. That
 * keeps the cost of slices below a hundredth of the time. */
#define NS_PER_SITE (20 * NS_PER_US)

struct survivor_row {
    uint64_t slice;
    struct heap_survivors survivors;
};

bool slices_is_due(const struct slices *slices, struct time_span next, size_t changed_sites)
{
    struct time_span span = slices->span;
    uint64_t length = MAX(SHORTEST_NS, span.from_ns / RUN_TO_SLICE);
    return slices->has_begun &&
           (next.from_ns >= span.to_ns + length ||
            next.from_ns >= span.from_ns + MAX(length, changed_sites * NS_PER_SITE));
}

void slices_cover(struct slices *slices, struct time_span span)
{
    if (slices->has_begun)
        span = (struct time_span){MIN(span.from_ns, slices->span.from_ns),
                                  MAX(span.to_ns, slices->span.to_ns)};
    slices->span = span;
    slices->has_begun = true;
}

struct time_span slices_part_until(struct slices *slices, uint64_t ns)
{
    slices->written_ns = MAX(ns, slices->written_ns + 1);
    return (struct time_span){slices->span.from_ns, slices->written_ns};
}

struct time_span slices_end(struct slices *slices)
{
    array_push(&slices->ended, slices_part_until(slices, slices->span.to_ns));
    slices->number++;
    return *array_last(&slices->ended);
}

void survivor_tally_add(struct survivor_tally *tally, const struct block *block, uint32_t frame)
{
    if (!tally->rows_by_key.slots)
        table_init(&tally->rows_by_key);
    struct slot fresh = {(uint64_t)frame << 32 | 1, block->slice,
                         .value = (uint32_t)tally->rows.count};
    const struct slot *slot = table_find(&tally->rows_by_key, fresh.key, fresh.address);
    if (!slot) {
        slot = table_add(&tally->rows_by_key, fresh);
        array_push(&tally->rows, (struct survivor_row){block->slice, {.frame = frame}});
    }
    struct heap_survivors *sum = &tally->rows.items[slot->value].survivors;
    sum->objects++;
    sum->bytes = (int64_t)((uint64_t)sum->bytes + block->size);
    sum->lost_objects += block->is_lost;
    sum->lost_bytes += block->is_lost ? (int64_t)block->size : 0;
}

void survivor_tally_finish(struct survivor_tally *tally, const struct slices *slices,
                           struct recording_writer *writer, struct heap_slice_record model)
{
    array_sort_by_key(&tally->rows);
    AUTO_ARRAY ARRAY(struct heap_survivors) of_slice = {0};
    array_each(row, &tally->rows) {
        array_push(&of_slice, row->survivors);
        if (row != array_last(&tally->rows) && row[1].slice == row->slice)
            continue;
        model.span = slices->ended.items[row->slice - slices->first];
        model.survivors = of_slice.items;
        model.survivor_count = of_slice.count;
        recording_add_heap_slice(writer, &model);
        of_slice.count = 0;
    }
    free(tally->rows_by_key.slots);
    array_free(&tally->rows);
}

#include "report/profile/heap_kinds.h"

#include <sys/param.h>

struct kind_record {
    uint32_t kind, process, frame;
    struct heap_figures figures, before;
};

static uint32_t kind_named(struct merge *merge, const char *name)
{
    struct profile *profile = merge->profile;
    uint32_t index = (uint32_t)index_map_text(&merge->kind_sites, name) - 1;
    if (index == profile->kinds.count)
        array_push(&profile->kinds, (struct profile_kind){.name = merge_text(merge, name)});
    return index;
}

void heap_kinds_read(struct kind_records *records, struct merge *merge,
                     const struct heap_site_record *record, bool before_window)
{
    uint32_t kind = kind_named(merge, record->kind);
    uint32_t index =
        index_map_intern(&records->known, (struct index_key){kind, record->process, record->frame},
                         records->items.count);
    if (index == records->items.count)
        array_push(&records->items,
                   (struct kind_record){kind, record->process, .frame = record->frame});
    struct kind_record *known = &records->items.items[index];
    known->figures = (struct heap_figures){.allocations = record->allocations,
                                           .bytes = record->bytes,
                                           .live_objects = record->live_objects,
                                           .live_bytes = record->live_bytes,
                                           .peak_bytes = record->peak_bytes};
    if (before_window)
        known->before = known->figures;
}

static int compare_owners(const void *left, const void *right)
{
    const struct kind_record *a = left, *b = right;
    return COMPARE(a->kind, b->kind) ?: COMPARE(a->process, b->process);
}

static void add_site(struct merge *merge, const struct kind_record *record, bool has_peak)
{
    struct heap_figures figures = record->figures;
    figures.allocations -= MIN(record->before.allocations, figures.allocations);
    figures.bytes -= MIN(record->before.bytes, figures.bytes);
    figures.peak_bytes = has_peak ? figures.peak_bytes : 0;
    if (!figures.allocations && !figures.peak_bytes && !figures.live_objects)
        return;
    struct profile_kind *kind = &merge->profile->kinds.items[record->kind];
    uint32_t index = index_map_intern(
        &merge->kind_sites, (struct index_key){record->kind, record->frame, 0}, kind->sites.count);
    if (index == kind->sites.count)
        array_push(&kind->sites, (struct profile_heap_site){.frame = record->frame});
    heap_figures_add(&kind->sites.items[index].figures, &figures);
    heap_figures_add(&kind->total, &figures);
}

/* The records are those of one kind in one process. A kind's peak is that of its highest process.
 */
static void add_process(struct merge *merge, const struct kind_record *first,
                        const struct kind_record *end)
{
    struct profile_kind *kind = &merge->profile->kinds.items[first->kind];
    uint64_t peak = 0;
    for (const struct kind_record *record = first; record < end; record++)
        peak += record->figures.peak_bytes;
    bool is_highest = peak > kind->total.peak_bytes;
    if (is_highest) {
        kind->total.peak_bytes = 0;
        array_each(site, &kind->sites)
            site->figures.peak_bytes = 0;
    }
    for (const struct kind_record *record = first; record < end; record++)
        add_site(merge, record, is_highest);
}

void heap_kinds_merge(struct kind_records *records, struct merge *merge)
{
    array_sort(&records->items, compare_owners);
    const struct kind_record *all = records->items.items;
    for (size_t first = 0, end = 0; first < records->items.count; first = end) {
        while (end < records->items.count && !compare_owners(&all[first], &all[end]))
            end++;
        if (merge->profile->processes.items[all[first].process].selected)
            add_process(merge, all + first, all + end);
    }
}

void heap_kinds_free(struct kind_records *records)
{
    array_free(&records->items);
    index_map_free(&records->known);
}

void heap_kinds_keep(struct profile *profile, const bool *marked_frames)
{
    array_each(kind, &profile->kinds) {
        size_t kept = 0;
        kind->total = (struct heap_figures){0};
        array_each(site, &kind->sites)
            if (site->frame != NO_INDEX && marked_frames[site->frame]) {
                heap_figures_add(&kind->total, &site->figures);
                kind->sites.items[kept++] = *site;
            }
        kind->sites.count = kept;
    }
}

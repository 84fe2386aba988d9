#include "report/profile/heap_load.h"

#include <sys/param.h>

#include "base/sort.h"

/* In place of an index in the profile's `kinds`. */
#define KIND_HEAP NO_INDEX

struct loaded_site {
    uint32_t kind, process, frame;
    struct heap_figures figures;
};

struct loaded_heap {
    bool has_ended;
    struct heap_end_record end;
};

struct heap_load heap_load_start(struct merge *merge)
{
    return (struct heap_load){merge, .first_process = (uint32_t)merge->profile->processes.count};
}

static uint32_t kind_named(struct merge *merge, const char *name)
{
    struct profile *profile = merge->profile;
    if (!name)
        return KIND_HEAP;
    uint32_t index = (uint32_t)index_map_text(&merge->kinds, name) - 1;
    if (index == profile->kinds.count)
        array_push(&profile->kinds, (struct profile_kind){.name = merge_text(merge, name)});
    return index;
}

static struct heap_figures *figures_of(struct heap_load *load, uint32_t kind, uint32_t process,
                                       uint32_t frame)
{
    uint32_t index = index_map_intern(&load->site_index, (struct index_key){kind, process, frame},
                                      load->sites.count);
    if (index == load->sites.count)
        array_push(&load->sites, (struct loaded_site){kind, process, .frame = frame});
    return &load->sites.items[index].figures;
}

static struct loaded_heap *heap_of(struct heap_load *load, uint32_t process)
{
    while (load->heaps.count <= process - load->first_process)
        array_push(&load->heaps, (struct loaded_heap){0});
    return &load->heaps.items[process - load->first_process];
}

void heap_load_site(struct heap_load *load, const struct heap_site_record *record)
{
    load->has_sites |= !record->kind;
    if (load->merge->profile->has_window)
        return;
    struct heap_figures *figures =
        figures_of(load, kind_named(load->merge, record->kind), record->process, record->frame);
    figures->allocations = record->allocations;
    figures->bytes = record->bytes;
    figures->live_objects = record->live_objects;
    figures->live_bytes = record->live_bytes;
    figures->peak_bytes = record->peak_bytes;
    figures->short_lived = record->short_lived;
}

static void add_changes(struct heap_load *load, uint32_t kind,
                        const struct heap_slice_record *record)
{
    for (size_t i = 0; i < record->change_count; i++) {
        const struct heap_change *change = &record->changes[i];
        if (!change->allocations && !change->short_lived)
            continue;
        struct heap_figures *figures =
            figures_of(load, kind, record->process, (uint32_t)change->frame);
        figures->allocations += (uint64_t)change->allocations;
        figures->bytes += (uint64_t)change->bytes;
        figures->short_lived += (uint64_t)change->short_lived;
    }
}

static void add_survivors(struct heap_load *load, uint32_t kind,
                          const struct heap_slice_record *record)
{
    bool has_window = load->merge->profile->has_window;
    for (size_t i = 0; i < record->survivor_count; i++) {
        const struct heap_survivors *survivors = &record->survivors[i];
        if (has_window || survivors->lost_objects)
            heap_figures_add(figures_of(load, kind, record->process, (uint32_t)survivors->frame),
                             &(struct heap_figures){
                                 .live_objects = has_window ? (uint64_t)survivors->objects : 0,
                                 .live_bytes = has_window ? (uint64_t)survivors->bytes : 0,
                                 .lost_objects = (uint64_t)survivors->lost_objects,
                                 .lost_bytes = (uint64_t)survivors->lost_bytes});
    }
}

void heap_load_slice(struct heap_load *load, const struct heap_slice_record *record)
{
    struct profile *profile = load->merge->profile;
    uint32_t kind = kind_named(load->merge, record->kind);
    load->has_slices = true;
    for (size_t i = 0; kind == KIND_HEAP && i < record->change_count; i++)
        if (record->changes[i].live_bytes)
            array_push(&profile->heap_steps,
                       (struct heap_step){record->span.to_ns, record->changes[i].live_bytes,
                                          (uint32_t)record->changes[i].frame, record->process});
    if (record->span.to_ns < profile->window.from_ns ||
        record->span.from_ns >= profile->window.to_ns)
        return;
    time_span_widen(&profile->heap_reach, record->span);
    if (profile->has_window)
        add_changes(load, kind, record);
    add_survivors(load, kind, record);
}

void heap_load_end(struct heap_load *load, const struct heap_end_record *record)
{
    *heap_of(load, record->process) = (struct loaded_heap){true, *record};
}

/* A clause, or NULL if its search holds. A block whose free was missed would seem lost. */
static const char *why_unsearched(struct heap_load *load, uint32_t process)
{
    const struct profile *profile = load->merge->profile;
    const struct loaded_heap *heap = heap_of(load, process);
    if (!heap->has_ended)
        return "the recording holds no search for them";
    if (array_last(&profile->recordings)->run.lost_events)
        return "some events were lost";
    return heap->end.unsearched_because;
}

static void judge_search(struct heap_load *load, struct loaded_site *site)
{
    struct merge *merge = load->merge;
    const struct loaded_heap *heap = heap_of(load, site->process);
    bool is_replaced = heap->has_ended && heap->end.fate == HEAP_REPLACED;
    merge->lacks_heap_end |= !heap->has_ended;
    const char *why = why_unsearched(load, site->process);
    if (!why && site->kind == KIND_HEAP)
        return;
    struct heap_figures *figures = &site->figures;
    figures->lost_objects = figures->lost_bytes = 0;
    figures->unsearched_objects = figures->live_objects;
    figures->unsearched_bytes = figures->live_bytes;
    if (site->kind != KIND_HEAP || !figures->live_objects)
        return;
    /* What an exec discards is not live at an exit, so the total can do without it. */
    if (!merge->profile->unsearched_because || !is_replaced)
        merge->profile->unsearched_because = why;
    merge->lacks_heap_search |= !is_replaced;
}

/* An allocation may be retracted, or end its short life, in the slice after its own. */
static void trim_to_window(struct heap_figures *figures)
{
    figures->allocations = (uint64_t)MAX((int64_t)figures->allocations, 0);
    figures->bytes = (uint64_t)MAX((int64_t)figures->bytes, 0);
    figures->short_lived = MIN(figures->short_lived, figures->allocations);
}

/* The sites are those of one kind in one process. Processes reach their peaks at different times,
 * so the profile's peak is the highest of them. */
static void add_process(struct heap_load *load, struct loaded_site *first, struct loaded_site *end)
{
    struct profile *profile = load->merge->profile;
    struct profile_kind *kind =
        first->kind == KIND_HEAP ? NULL : &profile->kinds.items[first->kind];
    struct heap_figures *total = kind ? &kind->total : &profile->heap;
    heap_site_list *sites = kind ? &kind->sites : &profile->heap_sites;
    uint64_t peak = 0;
    for (const struct loaded_site *site = first; site < end; site++)
        peak += site->figures.peak_bytes;
    bool is_highest = peak > total->peak_bytes;
    if (is_highest) {
        total->peak_bytes = 0;
        array_each(site, sites)
            site->figures.peak_bytes = 0;
    }
    for (struct loaded_site *site = first; site < end; site++) {
        struct heap_figures *figures = &site->figures;
        figures->peak_bytes = is_highest ? figures->peak_bytes : 0;
        if (profile->has_window)
            trim_to_window(figures);
        if (!figures->allocations && !figures->peak_bytes && !figures->live_objects)
            continue;
        judge_search(load, site);
        uint32_t index = index_map_intern(
            &load->merge->heap_sites, (struct index_key){site->kind, site->frame, 0}, sites->count);
        if (index == sites->count)
            array_push(sites, (struct profile_heap_site){.frame = site->frame});
        heap_figures_add(&sites->items[index].figures, figures);
        heap_figures_add(total, figures);
    }
}

static int compare_owners(const void *left, const void *right)
{
    const struct loaded_site *a = left, *b = right;
    return COMPARE(a->kind, b->kind) ?: COMPARE(a->process, b->process);
}

static int compare_sites(const void *left, const void *right)
{
    const struct loaded_site *a = left, *b = right;
    return compare_owners(a, b) ?: COMPARE(a->frame, b->frame);
}

static void note_searches(struct heap_load *load)
{
    struct profile *profile = load->merge->profile;
    const char *why = NULL;
    for (uint32_t process = load->first_process; process < profile->processes.count; process++)
        if (profile->processes.items[process].selected) {
            why = why ?: why_unsearched(load, process);
            profile->has_search |= !why_unsearched(load, process);
        }
    if (!profile->has_search && !profile->unsearched_because)
        profile->unsearched_because = why;
}

/* A process takes its blocks out of the timeline when it goes, unless it is the last. */
static void finish_timeline(struct heap_load *load)
{
    struct profile *profile = load->merge->profile;
    size_t kept = 0;
    array_each(step, &profile->heap_steps)
        if (profile->recordings.count == 1 && profile->processes.items[step->process].selected)
            profile->heap_steps.items[kept++] = *step;
    profile->heap_steps.count = kept;

    uint64_t last_end_ns = array_last(&profile->recordings)->cut ? UINT64_MAX : 0;
    array_each(heap, &load->heaps)
        if (heap->has_ended && profile->processes.items[heap->end.process].selected)
            last_end_ns = MAX(last_end_ns, heap->end.ns);
    for (size_t i = 0; i < kept; i++) {
        struct heap_step step = profile->heap_steps.items[i];
        struct heap_end_record end = heap_of(load, step.process)->end;
        step.ns = end.ns;
        step.bytes = (int64_t) - (uint64_t)step.bytes;
        if (end.fate != HEAP_DETACHED && end.ns < last_end_ns)
            array_push(&profile->heap_steps, step);
    }
    array_sort_by_key(&profile->heap_steps);
}

static void merge_sites(struct heap_load *load)
{
    struct profile *profile = load->merge->profile;
    array_last(&profile->recordings)->run.allocator_found |= load->has_sites;
    load->merge->lacks_heap_slices |= load->has_sites && !load->has_slices;
    array_sort(&load->sites, compare_sites);
    struct loaded_site *all = load->sites.items;
    for (size_t first = 0, end = 0; first < load->sites.count; first = end) {
        while (end < load->sites.count && !compare_owners(&all[first], &all[end]))
            end++;
        if (profile->processes.items[all[first].process].selected)
            add_process(load, all + first, all + end);
    }
    note_searches(load);
    finish_timeline(load);
}

/* It works on a copy, since more records may come. */
void heap_load_merge(const struct heap_load *loaded, struct merge *merge)
{
    CLEANUP(heap_load_free) struct heap_load load = *loaded;
    load.merge = merge;
    load.site_index = (struct index_map){0};
    array_unshare(&load.sites);
    array_unshare(&load.heaps);
    merge_sites(&load);
}

void heap_load_free(struct heap_load *load)
{
    array_free(&load->sites);
    index_map_free(&load->site_index);
    array_free(&load->heaps);
}

void heap_load_judge(struct merge *merge)
{
    struct profile *profile = merge->profile;
    profile->has_heap = profile->run.heap && profile->run.allocator_found &&
                        !profile->allocator_missed &&
                        !(profile->has_window && merge->lacks_heap_slices);
    profile->has_live = profile->has_heap && !(profile->has_window && merge->lacks_heap_end);
    profile->has_peak = profile->has_heap && !profile->has_window;
    profile->has_short_lived = profile->has_heap && !merge->lacks_heap_slices;
    /* Each recording has a clock of its own. */
    profile->has_timeline = profile->has_short_lived && profile->recordings.count == 1;
    profile->has_search &= profile->has_live;
    profile->has_lost = profile->has_search && !merge->lacks_heap_search;
}

/* Allocation sites, ranked, with the columns of HPROF's heap=sites. */
#include "base/index_map.h"
#include "report/formats/format.h"
#include "report/sections/sections.h"
#include "report/text/stack_rows.h"
#include "report/text/units.h"

#define USUAL_DEPTH 4

/* The sites whose stacks agree as far as they are shown. */
struct group {
    uint64_t weight;
    uint32_t frame; /* The innermost frame of any one of these sites. */
    struct heap_figures figures;
};

typedef ARRAY(struct group) group_array;

static const struct ranking {
    enum sort_key key;
    size_t field;
    const char *name;
} rankings[] = {
    {SORT_LIVE, offsetof(struct heap_figures, live_bytes), "live bytes"},
    {SORT_BYTES, offsetof(struct heap_figures, bytes), "allocated bytes"},
    {SORT_COUNT, offsetof(struct heap_figures, allocations), "allocated objects"},
    {SORT_PEAK, offsetof(struct heap_figures, peak_bytes), "bytes at the peak"},
};

static const struct ranking *choose_ranking(const struct profile *profile, enum sort_key key)
{
    if (key == SORT_DEFAULT)
        key = profile->heap.live_bytes ? SORT_LIVE : SORT_BYTES;
    for (size_t i = 0; i < COUNT_OF(rankings); i++)
        if (rankings[i].key == key)
            return &rankings[i];
    return NULL;
}

static uint64_t weight_of(const struct heap_figures *figures, const struct ranking *ranking)
{
    return *(const uint64_t *)((const char *)figures + ranking->field);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return COMPARE(b->weight, a->weight)
               ?: COMPARE(b->figures.bytes, a->figures.bytes) ?: COMPARE(a->frame, b->frame);
}

static void gather(const struct profile *profile, uint32_t depth, const struct ranking *ranking,
                   group_array *groups)
{
    const struct profile_frame *frames = profile->frames.items;
    AUTO_FREE bool *focused = memory_alloc(profile->frames.count, sizeof *focused);
    for (size_t i = 0; i < profile->frames.count; i++)
        focused[i] = profile->functions.items[frames[i].function].focused ||
                     (frames[i].parent != NO_INDEX && focused[frames[i].parent]);

    struct index_map stacks = {0}, known = {0};
    size_t steps = 0;
    array_each(site, &profile->heap_sites) {
        if (site->frame == NO_INDEX ? profile->has_focus : !focused[site->frame])
            continue;
        uint32_t stack = NO_INDEX, at = site->frame;
        for (uint32_t level = 0; level < depth && at != NO_INDEX; level++, at = frames[at].parent)
            stack = index_map_intern(&stacks, (struct index_key){stack, frames[at].location, 0},
                                     steps++);
        uint32_t index = index_map_intern(&known, (struct index_key){.a = stack}, groups->count);
        if (index == groups->count)
            array_push(groups, (struct group){.frame = site->frame});
        heap_figures_add(&groups->items[index].figures, &site->figures);
        groups->items[index].weight += weight_of(&site->figures, ranking);
    }
    index_map_free(&stacks);
    index_map_free(&known);
    array_sort(groups, compare_groups);
}

static void add_headings(struct table *table, bool with_peak)
{
    table_headings(table, with_peak ? "|||live|live|alloc'ed|alloc'ed|peak|"
                                    : "|||live|live|alloc'ed|alloc'ed|");
    table_headings(table, with_peak ? "rank|self|accum|bytes|objs|bytes|objs|bytes|stack"
                                    : "rank|self|accum|bytes|objs|bytes|objs|stack");
}

struct error *format_heap(const struct profile *profile, const struct view *view, FILE *out)
{
    if (!profile->has_heap)
        return error_new(profile->run.heap
                             ? "no allocator was found that could be probed, so the "
                               "allocations are unknown"
                             : "the recording has no allocations; record with --heap");
    const struct ranking *ranking = choose_ranking(profile, view->sort);
    if (!ranking)
        return error_new("allocation sites are sorted by live, bytes, count or peak");
    uint32_t depth = view->depth ?: USUAL_DEPTH;
    AUTO_ARRAY group_array groups = {0};
    gather(profile, depth, ranking, &groups);

    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    section_heap_totals(profile, &view->style, out);
    style_paragraph(&view->style, out, "%s site%s, ranked by %s.", units_count(groups.count).text,
                    units_plural(groups.count), ranking->name);
    (void)fputc('\n', out);

    struct table table = {.style = view->style};
    add_headings(&table, ranking->key == SORT_PEAK);
    uint64_t whole = weight_of(&profile->heap, ranking), so_far = 0;
    size_t shown = rows_shown(groups.count, view->top);
    for (size_t i = 0; i < shown; i++) {
        const struct group *group = &groups.items[i];
        so_far += group->weight;
        table_figure(&table, TONE_FAINT, units_count(i + 1).text);
        table_figure(&table, tone_of_share(group->weight, whole),
                     units_share(group->weight, whole).text);
        table_figure(&table, TONE_PLAIN, units_share(so_far, whole).text);
        table_figure(&table, TONE_PLAIN, units_count(group->figures.live_bytes).text);
        table_figure(&table, TONE_PLAIN, units_count(group->figures.live_objects).text);
        table_figure(&table, TONE_PLAIN, units_count(group->figures.bytes).text);
        table_figure(&table, TONE_PLAIN, units_count(group->figures.allocations).text);
        if (ranking->key == SORT_PEAK)
            table_figure(&table, TONE_PLAIN, units_count(group->figures.peak_bytes).text);
        stack_rows_add(profile, NULL, &table, group->frame, depth);
    }
    listing_more(&table, groups.count - shown, "(--top)");
    table_print(&table, out);
    return NULL;
}

#include "report/text/heap_ranking.h"

#include "base/memory.h"
#include "report/profile/focus.h"

#define FIELD(name) offsetof(struct heap_figures, name)

static const struct heap_ranking RANKINGS[] = {
    {SORT_LIVE, FIELD(live_bytes), "live bytes", {NULL}},
    {SORT_BYTES, FIELD(bytes), "allocated bytes", {NULL}},
    {SORT_COUNT, FIELD(allocations), "allocated objects", {NULL}},
    {SORT_PEAK, FIELD(peak_bytes), "bytes at the peak", {"peak", "bytes"}},
    {SORT_LOST, FIELD(lost_bytes), "lost bytes", {"lost", "bytes"}},
    {SORT_SHORT_LIVED, FIELD(short_lived), "short-lived objects", {"short-lived", "objs"}},
};

struct error *heap_ranking_check(const struct profile *profile, enum sort_key key)
{
    if (!profile->run.heap)
        return error_new("the recording has no allocations; record with --heap");
    if (!profile->run.allocator_found)
        return error_new("no allocator was found that could be probed");
    if (profile->allocator_missed)
        return error_new("not all of the allocator's calls could be recorded");
    if (key != SORT_DEFAULT && key < SORT_LIVE)
        return error_new("allocation sites are sorted by lost, short-lived, live, bytes, count or "
                         "peak");
    if (!profile->has_heap || (key == SORT_SHORT_LIVED && !profile->has_short_lived))
        return error_new("the recording does not say when blocks were allocated and freed; record "
                         "it again");
    if (key == SORT_PEAK && !profile->has_peak)
        return error_new("the peak is known only for the whole run; leave out --from and --to");
    if (key == SORT_LIVE && !profile->has_live)
        return error_new("which blocks of a window are live is known only once a recording ends");
    if (key == SORT_LOST && !profile->has_search)
        return error_new("which blocks are lost is unknown: %s",
                         profile->unsearched_because ?: "the recording has no end");
    return NULL;
}

const struct heap_ranking *heap_ranking_for(enum sort_key key)
{
    const struct heap_ranking *ranking = RANKINGS;
    while (ranking->key != key && ranking < RANKINGS + COUNT_OF(RANKINGS) - 1)
        ranking++;
    return ranking;
}

uint64_t heap_ranking_weight(const struct heap_ranking *ranking, const struct heap_figures *figures)
{
    return *(const uint64_t *)((const char *)figures + ranking->field);
}

heap_groups heap_groups_of(const struct profile *profile, const heap_site_list *sites,
                           uint32_t depth, const text_list *focus)
{
    const struct profile_frame *frames = profile->frames.items;
    AUTO_FREE bool *focused = memory_alloc(profile->frames.count, sizeof *focused);
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct profile_function *function = &profile->functions.items[frames[i].function];
        focused[i] = (frames[i].parent != NO_INDEX && focused[frames[i].parent]) ||
                     (focus ? focus_matches(focus, function) : function->focused);
    }
    bool has_focus = focus ? focus->count != 0 : profile->has_focus;

    heap_groups groups = {0};
    struct index_map places = {0}, stacks = {0}, known = {0};
    size_t steps = 0;
    array_each(site, sites) {
        if (site->frame == NO_INDEX ? has_focus : !focused[site->frame])
            continue;
        struct heap_place place = heap_place_of(profile, site->frame);
        uint32_t stack = index_map_intern(&places, heap_place_key(profile, place), steps++);
        for (uint32_t level = 1, at = place.frame;
             level < depth && at != NO_INDEX && (at = frames[at].parent) != NO_INDEX; level++)
            stack = index_map_intern(&stacks, (struct index_key){stack, frames[at].location, 0},
                                     steps++);
        uint32_t index = index_map_intern(&known, (struct index_key){.a = stack}, groups.count);
        if (index == groups.count)
            array_push(&groups, (struct heap_group){.place = place});
        heap_figures_add(&groups.items[index].figures, &site->figures);
    }
    index_map_free(&places);
    index_map_free(&stacks);
    index_map_free(&known);
    return groups;
}

static int compare_groups(const void *left, const void *right)
{
    const struct heap_group *a = left, *b = right;
    return COMPARE(b->weight, a->weight)
               ?: COMPARE(b->figures.bytes, a->figures.bytes)
                      ?: COMPARE(a->place.frame, b->place.frame);
}

size_t heap_groups_rank(heap_groups *groups, enum sort_key key)
{
    size_t weighty = 0;
    array_each(group, groups) {
        group->weight = heap_ranking_weight(heap_ranking_for(key), &group->figures);
        weighty += group->weight != 0;
    }
    array_sort(groups, compare_groups);
    return weighty;
}

/* Allocation sites, ranked, with the columns of HPROF's heap=sites. Unless the user has chosen the
 * ranking, what is lost, the growth and the short-lived blocks come first. */
#include "report/sections/sections.h"
#include "report/text/heap_ranking.h"
#include "report/text/stack_rows.h"
#include "report/text/units.h"

#define USUAL_DEPTH 4
#define LOST_ROWS 10
#define OTHER_ROWS 5

static void print_lost(const struct profile *profile, const struct view *view, heap_groups *groups,
                       FILE *out)
{
    size_t count = heap_groups_rank(groups, SORT_LOST);
    if (!count || !profile->has_search)
        return;
    style_title(&view->style, "Lost", out);
    struct table table = {.style = view->style};
    table_headings(&table, "bytes|objects|stack");
    size_t shown = rows_shown(count, view->top ?: LOST_ROWS);
    for (const struct heap_group *group = groups->items; group < groups->items + shown; group++) {
        table_figure(&table, tone_of_share(group->weight, profile->heap.lost_bytes),
                     units_count(group->figures.lost_bytes).text);
        table_figure(&table, TONE_PLAIN, units_count(group->figures.lost_objects).text);
        stack_rows_add_from(profile, &table, group->place, view->depth ?: USUAL_DEPTH);
    }
    listing_more(&table, count - shown, "(--sort lost)");
    table_print(&table, out);
}

static void print_short_lived(const struct profile *profile, const struct view *view, FILE *out)
{
    AUTO_ARRAY heap_groups places = heap_groups_of(profile, &profile->heap_sites, 1, NULL);
    size_t count = heap_groups_rank(&places, SORT_SHORT_LIVED);
    if (!count)
        return;
    style_title(&view->style, "Short-lived", out);
    style_paragraph(&view->style, out, "%s of all blocks (%s) were freed within %d allocations.",
                    units_share(profile->heap.short_lived, profile->heap.allocations).text,
                    units_count(profile->heap.short_lived).text, SHORT_LIFE);
    struct table table = {.style = view->style};
    table_headings(&table, "share|short-lived|allocated|site");
    size_t shown = rows_shown(rows_shown(count, OTHER_ROWS), view->top);
    for (const struct heap_group *place = places.items; place < places.items + shown; place++) {
        table_figure(&table, tone_of_share(place->weight, profile->heap.allocations),
                     units_share(place->weight, profile->heap.allocations).text);
        table_figure(&table, TONE_PLAIN, units_count(place->weight).text);
        table_figure(&table, TONE_PLAIN, units_count(place->figures.allocations).text);
        stack_rows_add_place(profile, &table, place->place);
    }
    listing_more(&table, count - shown, "(--sort short-lived)");
    table_print(&table, out);
}

static void add_headings(struct table *table, const struct heap_ranking *ranking)
{
    const char *bar = ranking->heading[0] ? "|" : "";
    AUTO_FREE char *upper =
        memory_format("|||live|live|alloc'ed|alloc'ed|%s%s", ranking->heading[0] ?: "", bar);
    AUTO_FREE char *lower = memory_format("rank|self|accum|bytes|objs|bytes|objs|%s%sstack",
                                          ranking->heading[1] ?: "", bar);
    table_headings(table, upper);
    table_headings(table, lower);
}

static void print_ranked(const struct profile *profile, const struct view *view,
                         heap_groups *groups, FILE *out)
{
    const struct heap_ranking *ranking =
        heap_ranking_for(view->sort
                             ?: profile->heap.live_bytes ? SORT_LIVE
                                                         : SORT_BYTES);
    heap_groups_rank(groups, ranking->key);
    style_paragraph(&view->style, out, "%s site%s, ranked by %s.", units_count(groups->count).text,
                    units_plural(groups->count), ranking->name);
    (void)fputc('\n', out);

    struct table table = {.style = view->style};
    add_headings(&table, ranking);
    uint64_t whole = heap_ranking_weight(ranking, &profile->heap), so_far = 0;
    size_t shown = rows_shown(groups->count, view->top);
    for (size_t i = 0; i < shown; i++) {
        const struct heap_group *group = &groups->items[i];
        const struct heap_figures *figures = &group->figures;
        bool is_known = ranking->key != SORT_LOST || heap_lost_is_known(profile, figures);
        so_far += group->weight;
        table_figure(&table, TONE_FAINT, units_count(i + 1).text);
        table_figure(&table, tone_of_share(group->weight, whole),
                     units_if(is_known, units_share(group->weight, whole)).text);
        table_figure(&table, TONE_PLAIN, units_share(so_far, whole).text);
        table_figure(&table, TONE_PLAIN,
                     units_if(profile->has_live, units_count(figures->live_bytes)).text);
        table_figure(&table, TONE_PLAIN,
                     units_if(profile->has_live, units_count(figures->live_objects)).text);
        table_figure(&table, TONE_PLAIN, units_count(figures->bytes).text);
        table_figure(&table, TONE_PLAIN, units_count(figures->allocations).text);
        if (ranking->heading[0])
            table_figure(&table, TONE_PLAIN, units_if(is_known, units_count(group->weight)).text);
        stack_rows_add_from(profile, &table, group->place, view->depth ?: USUAL_DEPTH);
    }
    listing_more(&table, groups->count - shown, "(--top)");
    table_print(&table, out);
}

struct error *format_heap(const struct profile *profile, const struct view *view, FILE *out)
{
    TRY(heap_ranking_check(profile, view->sort));
    AUTO_ARRAY heap_groups groups =
        heap_groups_of(profile, &profile->heap_sites, view->depth ?: USUAL_DEPTH, NULL);
    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    section_heap_totals(profile, &view->style, out);
    if (view->sort == SORT_DEFAULT) {
        print_lost(profile, view, &groups, out);
        if (!profile->has_focus)
            section_heap_growth(profile, &view->style, out);
        print_short_lived(profile, view, out);
        section_heap_kinds(profile, &view->style, view->top ?: OTHER_ROWS, out);
        style_title(&view->style, "Sites", out);
    }
    print_ranked(profile, view, &groups, out);
    return NULL;
}

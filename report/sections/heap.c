/* The short account of the heap that the text report and the summary give. */
#include "report/sections/sections.h"

#include "base/text.h"
#include "report/text/heap_ranking.h"
#include "report/text/stack_rows.h"
#include "report/text/units.h"

/* "3 KiB in 2 objects", allocated. */
static char *amount_of(uint64_t bytes, uint64_t objects)
{
    return memory_format("%s in %s object%s", units_bytes(bytes).text, units_count(objects).text,
                         units_plural(objects));
}

static void print_totals(const struct profile *profile, const struct heap_figures *total,
                         const struct style *style, FILE *out)
{
    AUTO_FREE char *peak = memory_format("; peak %s", units_bytes(total->peak_bytes).text);
    AUTO_FREE char *amount = amount_of(total->live_bytes, total->live_objects);
    AUTO_FREE char *live =
        memory_format("; live at %s %s", profile->run.has_exit_status ? "exit" : "the end", amount);
    style_paragraph(style, out, "%s allocation%s of %s%s%s.", units_count(total->allocations).text,
                    units_plural(total->allocations), units_bytes(total->bytes).text,
                    profile->has_window ? "" : peak, heap_live_is_known(profile) ? live : "");
}

void section_heap_totals(const struct profile *profile, const struct style *style, FILE *out)
{
    const struct heap_figures *heap = &profile->heap;
    print_totals(profile, heap, style, out);
    if (!profile->has_live || !heap->live_objects)
        return;
    if (!profile->has_search) {
        style_paragraph(style, out, "Which are lost is unknown: %s.", profile->unsearched_because);
        return;
    }
    AUTO_FREE char *lost = amount_of(heap->lost_bytes, heap->lost_objects);
    AUTO_FREE char *reachable =
        amount_of(heap->live_bytes - heap->lost_bytes - heap->unsearched_bytes,
                  heap->live_objects - heap->lost_objects - heap->unsearched_objects);
    AUTO_FREE char *rest =
        heap->unsearched_objects
            ? memory_format("; unknown %s, since %s", units_bytes(heap->unsearched_bytes).text,
                            profile->unsearched_because)
            : NULL;
    style_paragraph(style, out, "Lost %s; still reachable %s%s.", lost, reachable, rest ?: "");
}

/* Moves the places that weigh most to the front, behind the `placed` that are there already. */
static size_t place_next(heap_groups *places, size_t placed, enum sort_key key, size_t most)
{
    if (placed >= places->count)
        return placed;
    heap_groups rest = {places->items + placed, .count = places->count - placed};
    size_t weighty = heap_groups_rank(&rest, key);
    return placed + (weighty < most ? weighty : most);
}

static void print_places(const struct profile *profile, const heap_site_list *sites,
                         const struct heap_figures *total, const struct style *style, uint32_t top,
                         FILE *out)
{
    AUTO_ARRAY heap_groups places = heap_groups_of(profile, sites, 1, NULL);
    if (!places.count)
        return;
    size_t placed = place_next(&places, 0, SORT_LOST, top > 1 ? top - 1 : 1);
    /* One place that holds much comes next, since that is how growth shows. */
    if (!placed && total->live_bytes >= total->peak_bytes / 2)
        placed = place_next(&places, placed, SORT_LIVE, 1);
    place_next(&places, placed, SORT_BYTES, places.count);

    bool shows_lost = profile->has_search && total->lost_objects;
    struct table table = {.style = *style};
    table_headings(&table, shows_lost ? "lost|allocated|objects|at peak|live|site"
                                      : "allocated|objects|at peak|live|site");
    size_t shown = rows_shown(places.count, top);
    for (const struct heap_group *place = places.items; place < places.items + shown; place++) {
        const struct heap_figures *figures = &place->figures;
        if (shows_lost)
            table_figure(
                &table, tone_of_share(figures->lost_bytes, total->lost_bytes),
                units_if(heap_lost_is_known(profile, figures), units_bytes(figures->lost_bytes))
                    .text);
        table_figure(&table, tone_of_share(figures->bytes, total->bytes),
                     units_bytes(figures->bytes).text);
        table_figure(&table, TONE_PLAIN, units_count(figures->allocations).text);
        table_figure(&table, TONE_PLAIN,
                     units_if(!profile->has_window, units_bytes(figures->peak_bytes)).text);
        table_figure(&table, TONE_PLAIN,
                     units_if(heap_live_is_known(profile), units_bytes(figures->live_bytes)).text);
        stack_rows_add_place(profile, &table, place->place);
    }
    listing_more(&table, places.count - shown, "(cygreport --format heap)");
    table_print(&table, out);
}

void section_heap_kinds(const struct profile *profile, const struct style *style, uint32_t top,
                        FILE *out)
{
    array_each(kind, &profile->kinds) {
        if (!kind->sites.count)
            continue;
        AUTO_FREE char *name = text_printable(kind->name);
        AUTO_FREE char *title = memory_format("From %s, beside the heap", name);
        style_title(style, title, out);
        print_totals(profile, &kind->total, style, out);
        print_places(profile, &kind->sites, &kind->total, style, top, out);
    }
}

void section_heap(const struct profile *profile, const struct style *style, uint32_t top, FILE *out)
{
    if (!profile->run.heap)
        return;
    style_title(style, "Heap", out);
    struct error *unknown = heap_ranking_check(profile, SORT_DEFAULT);
    if (unknown) {
        style_paragraph(style, out, "Unknown: %s.", unknown->message);
        error_free(unknown);
    } else {
        section_heap_totals(profile, style, out);
        print_places(profile, &profile->heap_sites, &profile->heap, style, top, out);
    }
    section_heap_kinds(profile, style, top, out);
}

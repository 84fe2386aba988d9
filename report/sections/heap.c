/* The short account of the heap that the text report and the summary give. */
#include "report/sections/sections.h"

#include "base/index_map.h"
#include "base/text.h"
#include "report/text/listing.h"
#include "report/text/units.h"

/* The sites that share their innermost call. */
struct place {
    uint32_t location; /* Or NO_INDEX. */
    struct heap_figures figures;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->figures.bytes != b->figures.bytes ? COMPARE(b->figures.bytes, a->figures.bytes)
                                                : COMPARE(a->location, b->location);
}

static void add_place(const struct profile *profile, struct table *table, const struct place *place)
{
    table_figure(table, tone_of_share(place->figures.bytes, profile->heap.bytes),
                 units_bytes(place->figures.bytes).text);
    table_figure(table, TONE_PLAIN, units_count(place->figures.allocations).text);
    table_figure(table, TONE_PLAIN, units_bytes(place->figures.peak_bytes).text);
    table_figure(table, TONE_PLAIN, units_bytes(place->figures.live_bytes).text);
    if (place->location == NO_INDEX) {
        table_name(table, TONE_PLAIN, 0, "[unknown]", NULL);
        return;
    }
    const struct profile_location *location = &profile->locations.items[place->location];
    AUTO_FREE char *position = NULL;
    if (location->line_count) {
        /* The last level is the line in the function that is named. */
        const struct profile_line *line =
            &profile->lines.items[location->first_line + location->line_count - 1];
        AUTO_FREE char *file = text_printable(basename(line->file));
        position = *file ? memory_format("%s:%u", file, line->line) : NULL;
    }
    table_name(table, TONE_PLAIN, 0, profile->functions.items[location->function].label, position);
}

void section_heap_totals(const struct profile *profile, const struct style *style, FILE *out)
{
    const struct heap_figures *heap = &profile->heap;
    style_paragraph(style, out, "%s allocation%s of %s; peak %s; live at %s %s in %s object%s.",
                    units_count(heap->allocations).text, units_plural(heap->allocations),
                    units_bytes(heap->bytes).text, units_bytes(heap->peak_bytes).text,
                    profile->run.has_exit_status ? "exit" : "the end",
                    units_bytes(heap->live_bytes).text, units_count(heap->live_objects).text,
                    units_plural(heap->live_objects));
}

void section_heap(const struct profile *profile, const struct style *style, uint32_t top, FILE *out)
{
    if (!profile->run.heap)
        return;
    style_title(style, "Heap", out);
    if (!profile->has_heap) {
        style_paragraph(style, out, "Unknown: no allocator was found that could be probed.");
        return;
    }
    section_heap_totals(profile, style, out);

    AUTO_ARRAY ARRAY(struct place) places = {0};
    struct index_map known = {0};
    array_each(site, &profile->heap_sites) {
        uint32_t location =
            site->frame == NO_INDEX ? NO_INDEX : profile->frames.items[site->frame].location;
        uint32_t index = index_map_intern(&known, (struct index_key){.a = location}, places.count);
        if (index == places.count)
            array_push(&places, (struct place){.location = location});
        heap_figures_add(&places.items[index].figures, &site->figures);
    }
    index_map_free(&known);
    if (!places.count)
        return;
    array_sort(&places, compare_places);

    struct table table = {.style = *style};
    table_headings(&table, "allocated|objects|at peak|live|site");
    size_t shown = rows_shown(places.count, top);
    for (size_t i = 0; i < shown; i++)
        add_place(profile, &table, &places.items[i]);
    listing_more(&table, places.count - shown, "(cygreport --format heap)");
    table_print(&table, out);
}

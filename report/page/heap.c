/* The page's account of the heap: its totals, live bytes over time, and its places with those of
 * mmap and of pools. */
#include "report/page/parts.h"
#include "report/profile/heap_chart.h"
#include "report/sections/sections.h"
#include "report/text/heap_ranking.h"
#include "report/text/units.h"

#define PARTS 400
#define MOST_SERIES 5

static void put_place(struct page_data *data, struct heap_place place)
{
    const struct profile_line *line = heap_place_line(data->profile, place);
    AUTO_FREE char *position =
        line ? memory_format("%s:%u", basename(line->file), line->line) : NULL;
    data_text(data_key(data, "name"), heap_place_name(data->profile, place));
    data_text(data_key(data, "position"), position);
}

/* By frame: that of the function which is inlined at its address, one level further in, or 0. */
static uint32_t *find_inlined_frames(const struct profile *profile)
{
    uint32_t *inlined = memory_alloc(profile->frames.count, sizeof *inlined);
    for (uint32_t i = 0; i < profile->frames.count; i++)
        if (profile->functions.items[profile->frames.items[i].function].inlined)
            inlined[profile->frames.items[i].parent] = i;
    return inlined;
}

/* The row of the function that the place is named after, or of its host under --no-inline. */
static uint32_t row_of_place(struct page_data *data, const uint32_t *inlined,
                             struct heap_place place)
{
    const struct profile *profile = data->profile;
    const struct profile_frame *frames = profile->frames.items;
    if (place.frame == NO_INDEX)
        return ROW_UNKNOWN;
    uint32_t frame = place.frame;
    uint32_t levels = profile->locations.items[frames[frame].location].line_count;
    for (uint32_t level = place.level + 1; level < levels && inlined[frame]; level++)
        frame = inlined[frame];
    return data_row(data, frames[frame].function);
}

/* `kind` is NULL for the heap, which alone is searched for lost blocks. */
static void put_sites(struct page_data *data, const uint32_t *inlined,
                      const struct profile_kind *kind)
{
    const struct profile *profile = data->profile;
    AUTO_ARRAY heap_groups sites =
        heap_groups_of(profile, kind ? &kind->sites : &profile->heap_sites, 1, NULL);
    array_each(site, &sites) {
        const struct heap_figures *figures = &site->figures;
        data_open(data, '{');
        put_place(data, site->place);
        data_number(data_key(data, "index"), row_of_place(data, inlined, site->place));
        data_text(data_key(data, "kind"), kind ? kind->name : "heap");
        data_number(data_key(data, "bytes"), figures->bytes);
        data_number(data_key(data, "allocations"), figures->allocations);
        data_figure(data_key(data, "peak"), !profile->has_window, figures->peak_bytes);
        data_figure(data_key(data, "live"), heap_live_is_known(profile), figures->live_bytes);
        data_figure(data_key(data, "lost"), !kind && heap_lost_is_known(profile, figures),
                    figures->lost_bytes);
        data_close(data, '}');
    }
}

static void put_series(struct page_data *data, const struct heap_series *series, size_t points)
{
    data_open(data, '{');
    put_place(data, series->place);
    data_open(data_key(data, "bytes"), '[');
    data_numbers(data, series->bytes, points);
    data_close(data, ']');
    data_close(data, '}');
}

static void put_growth(struct page_data *data)
{
    CLEANUP(heap_chart_free)
    struct heap_chart chart = heap_chart_new(data->profile, PARTS, MOST_SERIES);
    if (!chart.points.count)
        return;
    data_open(data_key(data, "growth"), '{');
    data_open(data_key(data, "moments"), '[');
    array_each(point, &chart.points)
        data_number(data, point->ns);
    data_close(data, ']');
    data_open(data_key(data, "bytes"), '[');
    array_each(point, &chart.points)
        data_number(data, point->bytes);
    data_close(data, ']');
    data_open(data_key(data, "series"), '[');
    array_each(series, &chart.series)
        put_series(data, series, chart.points.count);
    data_close(data, ']');
    data_close(data, '}');
}

static void print_totals(const struct profile *profile, struct prose *prose)
{
    struct error *unknown = heap_ranking_check(profile, SORT_DEFAULT);
    if (unknown)
        style_paragraph(&prose->style, prose->out, "The heap is unknown: %s.", unknown->message);
    else
        section_heap_totals(profile, &prose->style, prose->out);
    error_free(unknown);
    array_each(kind, &profile->kinds)
        if (kind->sites.count)
            style_paragraph(&prose->style, prose->out, "%s from %s is only in the list of sites.",
                            units_bytes(kind->total.bytes).text, kind->name);
}

struct error *page_put_heap(struct page_data *data)
{
    const struct profile *profile = data->profile;
    if (!profile->run.heap)
        return NULL;
    AUTO_FREE uint32_t *inlined = find_inlined_frames(profile);
    data_open(data_key(data, "sites"), '[');
    if (profile->has_heap)
        put_sites(data, inlined, NULL);
    array_each(kind, &profile->kinds)
        put_sites(data, inlined, kind);
    data_close(data, ']');
    if (profile->has_heap)
        put_growth(data);
    struct prose prose;
    TRY(prose_open(&prose));
    print_totals(profile, &prose);
    return data_prose(data_key(data, "heapTotals"), &prose);
}

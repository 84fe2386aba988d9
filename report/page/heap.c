/* The page's account of the heap: its totals, its places, and live bytes over time. */
#include "report/page/parts.h"
#include "report/profile/heap_chart.h"
#include "report/sections/sections.h"
#include "report/text/heap_ranking.h"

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

static void put_site(struct page_data *data, const struct heap_group *site)
{
    const struct profile *profile = data->profile;
    const struct heap_figures *figures = &site->figures;
    uint32_t frame = site->place.frame;
    data_open(data, '{');
    put_place(data, site->place);
    data_number(data_key(data, "index"),
                frame == NO_INDEX ? ROW_UNKNOWN
                                  : data_row(data, profile->frames.items[frame].function));
    data_number(data_key(data, "bytes"), figures->bytes);
    data_number(data_key(data, "allocations"), figures->allocations);
    data_figure(data_key(data, "peak"), profile->has_peak, figures->peak_bytes);
    data_figure(data_key(data, "live"), profile->has_live, figures->live_bytes);
    data_figure(data_key(data, "lost"), heap_lost_is_known(profile, figures), figures->lost_bytes);
    data_close(data, '}');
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

struct error *page_put_heap(struct page_data *data)
{
    const struct profile *profile = data->profile;
    if (!profile->has_heap)
        return NULL;
    put_growth(data);
    AUTO_ARRAY heap_groups sites = heap_groups_of(profile, &profile->heap_sites, 1, NULL);
    data_open(data_key(data, "sites"), '[');
    array_each(site, &sites)
        put_site(data, site);
    data_close(data, ']');
    struct prose prose;
    TRY(prose_open(&prose));
    section_heap_totals(profile, &prose.style, prose.out);
    return data_prose(data_key(data, "heapTotals"), &prose);
}

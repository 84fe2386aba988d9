/* The page's chart of the heap: live bytes over time, in all and by the places that grew most. */
#include "report/page/parts.h"
#include "report/profile/heap_chart.h"

#define PARTS 400
#define MOST_SERIES 5

static void put_series(struct page_data *data, const struct heap_series *series, size_t points)
{
    const struct profile_line *line = heap_place_line(data->profile, series->place);
    AUTO_FREE char *position =
        line ? memory_format("%s:%u", basename(line->file), line->line) : NULL;
    data_open(data, '{');
    data_text(data_key(data, "name"), heap_place_name(data->profile, series->place));
    data_text(data_key(data, "position"), position);
    data_open(data_key(data, "bytes"), '[');
    data_numbers(data, series->bytes, points);
    data_close(data, ']');
    data_close(data, '}');
}

void page_put_growth(struct page_data *data)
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

/* The heap over time: a bar for each moment, in which each of the places that grew most has a
 * letter. */
#include "report/sections/sections.h"

#include <sys/param.h>

#include "report/profile/heap_chart.h"
#include "report/text/stack_rows.h"
#include "report/text/units.h"

#define PARTS 10
#define PLACES 5
#define BAR_WIDTH 50
#define OTHER_PLACES '.'

/* The columns before a bar take at most this much of a page's width. */
#define FIGURES_WIDTH 22

static size_t columns_for(uint64_t bytes, uint64_t most, size_t width)
{
    return (size_t)((double)MIN(bytes, most) / (double)most * (double)width + 0.5);
}

/* The last places may be too small to fill a column of any bar. */
static void drop_slight_places(struct heap_chart *chart, uint64_t most)
{
    for (; chart->series.count > 1; chart->series.count--) {
        uint64_t *bytes = array_last(&chart->series)->bytes;
        for (size_t i = 0; i < chart->points.count; i++)
            if (columns_for(bytes[i], most, BAR_WIDTH))
                return;
        free(bytes);
    }
}

static void print_bars(const struct heap_chart *chart, uint64_t most, const struct style *style,
                       FILE *out)
{
    size_t width = MIN(style_room_for_name(style, FIGURES_WIDTH), BAR_WIDTH);
    struct table table = {.style = *style};
    table_headings(&table, "time|live|");
    for (size_t i = 0; i < chart->points.count; i++) {
        struct heap_point point = chart->points.items[i];
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, OTHER_PLACES, columns_for(point.bytes, most, width));
        uint64_t below = 0;
        for (size_t place = 0, drawn = 0; place < chart->series.count; place++) {
            below += chart->series.items[place].bytes[i];
            for (size_t end = columns_for(below, most, width); drawn < end; drawn++)
                bar[drawn] = (char)('A' + place);
        }
        table_figure(&table, TONE_PLAIN, units_time(point.ns).text);
        table_figure(&table, TONE_PLAIN, units_bytes(point.bytes).text);
        table_name(&table, TONE_PLAIN, 0, bar, NULL);
    }
    table_print(&table, out);
}

static void print_legend(const struct profile *profile, const struct heap_chart *chart,
                         const struct style *style, FILE *out)
{
    struct table table = {.style = *style};
    table_headings(&table, "|first|most|last|change|site");
    char letter[] = "A";
    array_each(series, &chart->series) {
        uint64_t first = series->bytes[0], last = series->bytes[chart->points.count - 1];
        table_figure(&table, TONE_STRONG, letter);
        table_figure(&table, TONE_PLAIN, units_bytes(first).text);
        table_figure(&table, TONE_PLAIN, units_bytes(series->most_bytes).text);
        table_figure(&table, TONE_PLAIN, units_bytes(last).text);
        table_change(&table, first, last, units_bytes(MAX(first, last) - MIN(first, last)).text,
                     false);
        stack_rows_add_place(profile, &table, series->place);
        letter[0]++;
    }
    table_print(&table, out);
}

void section_heap_growth(const struct profile *profile, const struct style *style, FILE *out)
{
    CLEANUP(heap_chart_free) struct heap_chart chart = heap_chart_new(profile, PARTS, PLACES);
    if (!chart.series.count)
        return;
    style_title(style, "Growth", out);
    uint64_t most = 1;
    array_each(point, &chart.points)
        most = MAX(most, point->bytes);
    drop_slight_places(&chart, most);
    print_bars(&chart, most, style, out);
    (void)fputc('\n', out);
    print_legend(profile, &chart, style, out);
}

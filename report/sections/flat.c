/* The flat profile: a row for each function, with its own figures. */
#include "report/sections/sections.h"

#include "report/formats/call_filter.h"
#include "report/profile/latency.h"
#include "report/text/listing.h"
#include "report/text/units.h"

/* On a narrower page, the names need the room more than these columns do. */
#define WIDE_PAGE 100
#define WIDER_PAGE 120

/* Unknown where the time is not that of the counted calls: some were not timed, or the total also
 * holds a call that a child inherited, which shows in an average above the longest. */
static void add_average(const struct listing *listing, struct table *table,
                        const struct profile_function *function, bool all_timed)
{
    uint64_t average = function->calls ? function->total_ns / function->calls : 0;
    listing_time(listing, table, all_timed && function->calls && average <= function->max_ns,
                 average);
}

static void add_durations(struct table *table, const struct profile_function *function,
                          bool with_min)
{
    static const unsigned per_mille[] = {0, 500, 990, 1000};
    for (size_t i = with_min ? 0 : 1; i < COUNT_OF(per_mille); i++) {
        bool is_extreme = per_mille[i] % 1000 == 0;
        bool known = is_extreme ? function->has_extremes : latency_has_percentiles(function);
        table_figure(table, TONE_PLAIN,
                     known ? units_time(latency_percentile(function, per_mille[i])).text
                           : UNITS_UNKNOWN);
    }
}

struct table section_flat_table(const struct profile *profile, const struct view *view)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, view, SORT_SELF);
    if (!listing.functions.count)
        return (struct table){0};
    bool wide = !view->style.width || view->style.width >= WIDE_PAGE;
    bool timed = listing.shows_time && profile->time_source == TIME_TIMESTAMPS;
    bool shows_durations = timed || profile->run.stamped;
    bool wider = !view->style.width || view->style.width >= WIDER_PAGE;
    bool shows_average = timed && wider, all_timed = true;
    array_each(recording, &profile->recordings)
        all_timed &= recording->run.timed;

    struct table table = {.style = view->style};
    AUTO_FREE char *headings = memory_format(
        "%s%s%s%s%s%sfunction", listing.shows_time ? "self%|self|" : "",
        listing.shows_time && wide ? "total%|" : "", listing.shows_time ? "total|" : "",
        listing.shows_calls ? "calls|" : "", shows_average ? "total/call|" : "",
        !shows_durations ? ""
        : wider          ? "min|p50|p99|max|"
                         : "p50|p99|max|");
    table_headings(&table, headings);
    array_each(index, &listing.functions) {
        const struct profile_function *function = &profile->functions.items[*index];
        listing_share(&listing, &table, function->has_time, function->self_ns);
        listing_time(&listing, &table, function->has_time, function->self_ns);
        if (wide)
            listing_share(&listing, &table, function->has_time, function->total_ns);
        listing_time(&listing, &table, function->has_time, function->total_ns);
        listing_calls(&listing, &table, function->has_calls, function->calls);
        if (shows_average)
            add_average(&listing, &table, function, all_timed);
        if (shows_durations)
            add_durations(&table, function, wider);
        listing_function(&listing, &table, TONE_PLAIN, *index);
    }
    listing_more(&table, listing.left_out, NULL);
    return table;
}

void section_flat(const struct profile *profile, const struct view *view, FILE *out)
{
    struct table table = section_flat_table(profile, view);
    if (!table.rows.count)
        style_paragraph(&view->style, out, "No function was called or sampled.");
    table_print(&table, out);
}

/* For each function, how its calls' durations are spread: percentiles and a histogram. */
#include <sys/param.h>

#include "report/formats/call_filter.h"
#include "report/profile/latency.h"
#include "report/sections/sections.h"
#include "report/text/listing.h"
#include "report/text/units.h"

/* Without --focus or --top. */
#define USUAL_FUNCTIONS 10

#define BAR "########################################"

/* A row holds the durations of one bit length, in the recording's ticks. Rounder edges would cut
 * through buckets, and put a call in the wrong row. */
#define ROWS 65

static unsigned row_of(uint64_t ticks)
{
    return ticks ? ROWS - 1 - (unsigned)__builtin_clzll(ticks) : 0;
}

static uint64_t row_start_ns(const struct profile_function *function, unsigned row)
{
    uint64_t ticks = row >= ROWS ? UINT64_MAX : row ? UINT64_C(1) << (row - 1) : 0;
    return ticks_to_ns(ticks, function->duration_scale);
}

static void print_percentiles(const struct profile_function *function, const struct style *style,
                              FILE *out)
{
    static const unsigned per_mille[] = {0, 500, 900, 990, 999, 1000};
    struct table table = {.style = *style};
    table_headings(&table, "calls|min|p50|p90|p99|p99.9|max|");
    table_figure(&table, TONE_PLAIN, units_count(latency_calls(function)).text);
    for (size_t i = 0; i < COUNT_OF(per_mille); i++)
        table_figure(&table, TONE_PLAIN,
                     units_time(latency_percentile(function, per_mille[i])).text);
    table_name(&table, TONE_PLAIN, 0, "", function->time_is_bound ? "(at most)" : NULL);
    table_print(&table, out);
}

static void print_histogram(const struct profile_function *function, const struct style *style,
                            FILE *out)
{
    uint64_t rows[ROWS] = {0}, fullest = 0, calls = latency_calls(function), so_far = 0;
    for (uint32_t i = 0; i < function->durations.size; i++) {
        unsigned row = row_of(duration_of_bucket(function->durations.first + i));
        rows[row] += function->durations.counts[i];
        fullest = MAX(fullest, rows[row]);
    }

    struct table table = {.style = *style, .cuts_ends = true};
    table_headings(&table, "from|to|calls|share|so far|");
    for (unsigned row = 0; row < ROWS && so_far < calls; row++) {
        so_far += rows[row];
        if (!so_far)
            continue;
        /* Rounded up, so that a single call can be seen. */
        int filled =
            rows[row] ? 1 + (int)((double)rows[row] / (double)fullest * (strlen(BAR) - 1)) : 0;
        AUTO_FREE char *bar = memory_format("%.*s", filled, BAR);
        enum tone tone = rows[row] ? TONE_PLAIN : TONE_FAINT;
        table_figure(&table, tone, units_time(row_start_ns(function, row)).text);
        table_figure(&table, tone, units_time(row_start_ns(function, row + 1)).text);
        table_figure(&table, tone, units_count(rows[row]).text);
        table_figure(&table, tone, units_share(rows[row], calls).text);
        table_figure(&table, tone, units_share(so_far, calls).text);
        table_name(&table, tone_of_share(rows[row], calls), 0, bar, NULL);
    }
    table_print(&table, out);
}

static void print_function(const struct listing *listing, uint32_t index, const struct style *style,
                           FILE *out)
{
    const struct profile_function *function = &listing->profile->functions.items[index];
    struct table title = {.style = *style};
    (void)fputc('\n', out);
    table_name(&title, TONE_STRONG, 0, function->label, listing_tag(listing, index));
    table_print(&title, out);
    print_percentiles(function, style, out);
    (void)fputc('\n', out);
    print_histogram(function, style, out);
}

struct error *format_latency(const struct profile *profile, const struct view *view, FILE *out)
{
    if (!profile_times_calls(profile))
        return error_new("--format latency needs timestamps; record with --times or --slow");
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, &(struct view){.sort = view->sort}, SORT_TOTAL);

    /* A single call has no spread, so it is shown only if it was asked for, or is all there is. */
    uint64_t least_calls = 1;
    array_each(index, &listing.functions) {
        const struct profile_function *function = &profile->functions.items[*index];
        if (function->lacks_durations)
            return error_new("the recording was made by a release that kept only the shortest and "
                             "the longest call; record again, or use --format calls");
        least_calls = !profile->has_focus && latency_calls(function) > 1 ? 2 : least_calls;
    }

    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    uint32_t top = view->top ?: profile->has_focus ? UINT32_MAX : USUAL_FUNCTIONS;
    size_t count = 0;
    array_each(index, &listing.functions)
        if (latency_calls(&profile->functions.items[*index]) >= least_calls && count++ < top)
            print_function(&listing, *index, &view->style, out);
    (void)fputc('\n', out);
    if (count > top)
        style_paragraph(&view->style, out, "%s more functions have timed calls (--top, --focus).",
                        units_count(count - top).text);
    style_paragraph(
        &view->style, out,
        count
            ? "These are the calls that were timed from start to end. Percentiles are good to 2%%."
            : "No call of these functions was timed from start to end.");
    return NULL;
}

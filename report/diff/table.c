#include "report/diff/table.h"

#include <math.h>

#include "report/sections/sections.h"
#include "report/text/units.h"

uint64_t diff_time_of(const struct comparison *comparison, const struct diff_side *side)
{
    return comparison->key == SORT_TOTAL ? side->total_ns : side->self_ns;
}

bool diff_is_timed(const struct diff *diff, const struct diff_row *row)
{
    if (diff->profiles[NOW]->time_source != TIME_TIMESTAMPS)
        return diff->has_time;
    return diff->has_time && is_counted(diff, row) && !row->sides[BASE].count_only &&
           !row->sides[NOW].count_only;
}

static uint64_t time_change(const struct comparison *comparison, const struct diff_row *row)
{
    if (!diff_is_timed(comparison->diff, row))
        return 0;
    return distance(diff_time_of(comparison, &row->sides[BASE]),
                    diff_time_of(comparison, &row->sides[NOW]));
}

bool diff_is_noise(const struct comparison *comparison, const struct diff_row *row)
{
    const struct diff *diff = comparison->diff;
    double variance = 0;
    for (size_t side = 0; side < SIDES; side++)
        variance += diff_sampling_variance(diff, row, side, comparison->key == SORT_TOTAL);
    return diff->profiles[NOW]->time_source == TIME_SAMPLES &&
           (double)time_change(comparison, row) <= NOISE_DEVIATIONS * sqrt(variance);
}

/* Real changes of time come first, then those of calls, then noise. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct comparison *comparison = context;
    const struct diff_row *rows[] = {*(const struct diff_row *const *)left,
                                     *(const struct diff_row *const *)right};
    uint64_t keys[2][3];
    for (size_t i = 0; i < 2; i++) {
        keys[i][2] = time_change(comparison, rows[i]);
        keys[i][1] = calls_change(comparison->diff, rows[i]);
        keys[i][0] =
            comparison->key == SORT_CALLS || diff_is_noise(comparison, rows[i]) ? 0 : keys[i][2];
    }
    for (size_t k = 0; k < COUNT_OF(keys[0]) && comparison->key != SORT_NAME; k++)
        if (keys[0][k] != keys[1][k])
            return COMPARE(keys[1][k], keys[0][k]);
    return strcmp(rows[0]->label, rows[1]->label);
}

diff_row_list diff_changed_rows(const struct comparison *comparison)
{
    diff_row_list changed = {0};
    array_each(row, &comparison->diff->rows)
        if (time_change(comparison, row) || calls_change(comparison->diff, row))
            array_push(&changed, row);
    if (changed.count)
        qsort_r(changed.items, changed.count, sizeof *changed.items, compare_rows,
                (void *)comparison);
    return changed;
}

static void add_unknown(struct table *table, size_t columns)
{
    while (columns--)
        table_figure(table, TONE_PLAIN, UNITS_UNKNOWN);
}

const char *diff_remark(const struct diff *diff, const struct diff_row *row)
{
    /* Without a probe, no samples do not prove that it did not run. */
    if (calls_change(diff, row) && row->sides[BASE].present != row->sides[NOW].present)
        return row->sides[NOW].present ? "(new)" : "(gone)";
    return row->tag;
}

static void add_row(const struct comparison *comparison, struct table *table,
                    const struct diff_row *row, const char *label)
{
    const struct diff *diff = comparison->diff;
    const struct diff_side *base = &row->sides[BASE], *now = &row->sides[NOW];
    bool noise = time_change(comparison, row) && diff_is_noise(comparison, row);
    if (diff_is_timed(diff, row)) {
        table_figure(table, TONE_PLAIN, units_time(diff_time_of(comparison, base)).text);
        table_figure(table, TONE_PLAIN, units_time(diff_time_of(comparison, now)).text);
        table_change(table, diff_time_of(comparison, base), diff_time_of(comparison, now),
                     units_time(time_change(comparison, row)).text, noise);
    } else if (diff->has_time) {
        add_unknown(table, 3);
    }
    if (is_counted(diff, row)) {
        table_figure(table, TONE_PLAIN, units_count(now->calls).text);
        table_change(table, base->calls, now->calls, units_count(calls_change(diff, row)).text,
                     false);
    } else if (diff->has_calls) {
        add_unknown(table, 2);
    }
    const char *remark = noise && !calls_change(diff, row) ? "(noise)" : diff_remark(diff, row);
    table_name(table, row == &diff->all ? TONE_STRONG : TONE_PLAIN, 0, label, remark);
}

static void print_sides(const struct diff *diff, const struct style *style, FILE *out)
{
    for (size_t side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        size_t more = profile->recordings.count - 1;
        AUTO_FREE char *others = more ? memory_format(" plus %zu more", more) : NULL;
        style_paragraph(style, out, "%s %s%s (%s)",
                        side == BASE ? "Base:" : "Now: ", profile->recordings.items[0].path,
                        others ?: "", profile->run.command);
        section_warnings(profile, style, 0, out);
    }
    if (diff->base_is_wider)
        style_paragraph(style, out,
                        "The base lacks the id that --pid or --thread chose, so all of it counts.");
}

static void print_method(const struct diff *diff, const struct style *style, FILE *out)
{
    if (diff->has_time)
        style_paragraph(style, out, "Times are from %s.%s", profile_time_kind(diff->profiles[NOW]),
                        diff->profiles[NOW]->time_source == TIME_TIMESTAMPS
                            ? ""
                            : " \"~\" marks a change within the noise of sampling.");
    if (diff->has_calls && diff->counted_once)
        style_paragraph(style, out,
                        "The calls of %s function%s are left out: only one side had a probe.",
                        units_count(diff->counted_once).text, units_plural(diff->counted_once));
    (void)fputc('\n', out);
}

void diff_print_introduction(const struct diff *diff, const struct style *style, FILE *out)
{
    print_sides(diff, style, out);
    print_method(diff, style, out);
}

static void print_functions(const struct diff *diff, const struct view *view, FILE *out)
{
    struct comparison comparison = {diff, view->sort};
    AUTO_ARRAY diff_row_list changed = diff_changed_rows(&comparison);
    print_method(diff, &view->style, out);
    if (!changed.count) {
        style_paragraph(
            &view->style, out,
            diff->has_time ? "No function changed."
            : diff->has_calls
                ? "No function changed. Only calls were compared, since a recording has no times."
                : "The recordings have neither calls nor times in common.");
        return;
    }

    struct table table = {.style = view->style};
    AUTO_FREE char *headings = memory_format("%s%sfunction",
                                             !diff->has_time            ? ""
                                             : view->sort == SORT_TOTAL ? "base total|now|change|"
                                                                        : "base self|now|change|",
                                             diff->has_calls ? "calls now|change|" : "");
    table_headings(&table, headings);
    add_row(&comparison, &table, &diff->all, "[all]");
    size_t shown = rows_shown(changed.count, view->top);
    for (size_t i = 0; i < shown; i++)
        add_row(&comparison, &table, changed.items[i], changed.items[i]->label);
    listing_more(&table, changed.count - shown, NULL);
    table_print(&table, out);
    if (diff->has_time && view->sort != SORT_TOTAL)
        style_paragraph(&view->style, out,
                        "To charge each change to its callers too, add --sort total.");
}

struct error *diff_print(const struct diff *diff, const struct view *view, bool only_heap,
                         FILE *out)
{
    struct error *no_heaps = diff_require_heaps(diff, only_heap ? view->sort : SORT_DEFAULT);
    if (only_heap && no_heaps)
        return no_heaps;
    print_sides(diff, &view->style, out);
    if (!only_heap)
        print_functions(diff, view, out);
    if (!no_heaps)
        diff_print_heaps(diff, view, out);
    error_free(no_heaps);
    return NULL;
}

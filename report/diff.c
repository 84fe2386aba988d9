#include "report/diff.h"

#include <math.h>

#include "base/text.h"
#include "report/index_map.h"
#include "report/listing.h"
#include "report/sections/sections.h"
#include "report/units.h"
#include "symbols/demangle.h"
#include "symbols/naming.h"

/* Sample counts are about Poisson, so two differ by chance by the root of their sum. At three such
 * deviations, one function in 370 that did not change is taken for one that did. */
#define NOISE_DEVIATIONS 3

enum {
    BASE,
    NOW,
    SIDES
};

struct side {
    bool recorded, present;
    bool uncounted; /* It is there, but has no probe. */
    uint64_t calls, self_ns, total_ns, self_samples, total_samples;
};

struct row {
    char *label;
    const char *tag;    /* Its module, or NULL. */
    bool scopes_differ; /* Over its module. */
    struct side sides[SIDES];
};

struct diff {
    const struct profile *profiles[SIDES];
    ARRAY(struct row) rows;
    struct row all; /* The sums. */
    bool has_time, has_calls;
    size_t counted_once; /* Functions that were called with a probe on one side only. */
    double dispersions[SIDES];
    struct listing listings[SIDES];
};

static void add_function(struct side *side, const struct profile_function *function)
{
    side->recorded = true;
    side->present |= function->seen;
    side->uncounted |= !function->has_calls;
    side->calls += function->calls;
    side->self_ns += function->self_ns;
    side->self_samples += function->self_samples;
    /* Namesakes may call each other, so their totals cannot be added. */
    if (function->total_ns >= side->total_ns) {
        side->total_ns = function->total_ns;
        side->total_samples = function->total_samples;
    }
}

/* Each build makes its own clones, so they count as their original. */
static char *lasting_label(const struct profile_function *function)
{
    if (!function->symbol || !strchr(function->symbol, '.'))
        return memory_string(function->label);
    AUTO_FREE char *original = symbol_original(function->symbol);
    AUTO_FREE char *name = demangle(original);
    return text_printable(name);
}

/* How much more sampled times vary than if all samples weighed the same. On a busy machine they
 * come late, and some weigh many periods. */
static double dispersion(const struct profile *profile)
{
    double squares = 0, sum = (double)profile->sampled_ns;
    array_each(sample, &profile->samples)
        squares += sample->count ? pow((double)sample->ns, 2) / (double)sample->count : 0;
    return profile->sampled_ns ? squares * (double)profile->sample_count / (sum * sum) : 1;
}

/* A recording does not list the functions that -f, -x or -l left out. But it shows that `other` has
 * this module with no function in scope, or this very build with another number of them. */
static bool scopes_differ(const struct profile_module *module, const struct profile *other)
{
    array_each(namesake, &other->modules) {
        uint64_t in_scope = coverage_in_scope(namesake->coverage);
        if (module->build_id && namesake->build_id && !strcmp(module->build_id, namesake->build_id))
            return in_scope != coverage_in_scope(module->coverage);
        if (!in_scope && !strcmp(module->name, namesake->name))
            return true;
    }
    return false;
}

static void add_profile(struct diff *diff, struct index_map *names, size_t side, const char *focus)
{
    diff->dispersions[side] = dispersion(diff->profiles[side]);
    diff->listings[side] = listing_new(diff->profiles[side]);
    const struct profile *profile = diff->profiles[side];
    AUTO_FREE bool *differs = memory_alloc(profile->modules.count, sizeof *differs);
    for (size_t i = 0; i < profile->modules.count; i++)
        differs[i] = scopes_differ(&profile->modules.items[i], diff->profiles[side == BASE]);
    array_each(function, &profile->functions) {
        if (focus && !profile_function_matches(function, focus))
            continue;
        AUTO_FREE char *label = lasting_label(function);
        uint32_t index = index_map_intern(names, (struct index_key){.a = index_key_text(label)},
                                          diff->rows.count);
        if (index == diff->rows.count)
            array_push(
                &diff->rows,
                (struct row){.label = TAKE(label),
                             .tag = listing_tag(&diff->listings[side],
                                                (uint32_t)(function - profile->functions.items))});
        add_function(&diff->rows.items[index].sides[side], function);
        diff->rows.items[index].scopes_differ |= function->has_calls && differs[function->module];
        add_function(&diff->all.sides[side], function);
    }
    struct side *all = &diff->all.sides[side];
    all->present = true;
    all->uncounted = false;
    all->total_ns = all->self_ns;
    all->total_samples = all->self_samples;
}

/* Calls that only one side counted are no change, so the sums leave them out. */
static void set_aside_uncounted(struct diff *diff)
{
    array_each(row, &diff->rows) {
        struct side *sides = row->sides;
        for (size_t side = 0; side < SIDES; side++)
            sides[side].uncounted |= row->scopes_differ && !sides[side].recorded;
        if (!sides[BASE].uncounted && !sides[NOW].uncounted)
            continue;
        diff->counted_once += sides[BASE].calls != sides[NOW].calls;
        for (size_t side = 0; side < SIDES; side++)
            diff->all.sides[side].calls -= sides[side].calls;
    }
}

struct error *diff_new(const struct profile *base, const struct profile *now, const char *focus,
                       struct diff **out)
{
    const char *base_kind = run_time_kind(&base->run), *now_kind = run_time_kind(&now->run);
    if (base_kind && now_kind && strcmp(base_kind, now_kind) != 0)
        return error_new("cannot compare %s, which has %s, with %s, which has %s",
                         base->recordings.items[0].path, base_kind, now->recordings.items[0].path,
                         now_kind);
    struct diff *diff = *out = NEW(struct diff);
    *diff = (struct diff){.profiles = {base, now},
                          .has_time = base_kind && now_kind && (base->total_ns || now->total_ns),
                          .has_calls = base->run.probed && now->run.probed};
    struct index_map names = {0};
    add_profile(diff, &names, BASE, focus);
    add_profile(diff, &names, NOW, focus);
    index_map_free(&names);
    set_aside_uncounted(diff);
    return NULL;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    array_each(row, &diff->rows)
        free(row->label);
    array_free(&diff->rows);
    for (size_t side = 0; side < SIDES; side++)
        listing_free(&diff->listings[side]);
    free(diff);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static bool is_counted(const struct diff *diff, const struct row *row)
{
    return diff->has_calls && !row->sides[BASE].uncounted && !row->sides[NOW].uncounted;
}

static uint64_t calls_change(const struct diff *diff, const struct row *row)
{
    return is_counted(diff, row) ? distance(row->sides[BASE].calls, row->sides[NOW].calls) : 0;
}

/* The time that a view compares: self time, or total time under --sort total. */
struct comparison {
    const struct diff *diff;
    enum sort_key key;
};

static uint64_t time_of(const struct comparison *comparison, const struct side *side)
{
    return comparison->key == SORT_TOTAL ? side->total_ns : side->self_ns;
}

static bool is_timed(const struct diff *diff, const struct row *row)
{
    return diff->has_time && (!diff->profiles[NOW]->run.timed || is_counted(diff, row));
}

static uint64_t time_change(const struct comparison *comparison, const struct row *row)
{
    if (!is_timed(comparison->diff, row))
        return 0;
    return distance(time_of(comparison, &row->sides[BASE]), time_of(comparison, &row->sides[NOW]));
}

static bool is_noise(const struct comparison *comparison, const struct row *row)
{
    if (comparison->diff->profiles[NOW]->time_source != TIME_SAMPLES)
        return false;
    /* In time, not in samples, as the two rates may differ. */
    double variance = 0;
    for (const struct side *side = row->sides; side < row->sides + SIDES; side++) {
        uint64_t samples = comparison->key == SORT_TOTAL ? side->total_samples : side->self_samples;
        double ns = (double)time_of(comparison, side);
        double spread = comparison->diff->dispersions[side - row->sides];
        variance += samples ? spread * ns * ns / (double)samples : 0;
    }
    return (double)time_change(comparison, row) <= NOISE_DEVIATIONS * sqrt(variance);
}

/* Real changes of time come first, then those of calls, then noise. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct comparison *comparison = context;
    const struct row *rows[] = {*(const struct row *const *)left,
                                *(const struct row *const *)right};
    uint64_t keys[2][3];
    for (size_t i = 0; i < 2; i++) {
        keys[i][2] = time_change(comparison, rows[i]);
        keys[i][1] = calls_change(comparison->diff, rows[i]);
        keys[i][0] =
            comparison->key == SORT_CALLS || is_noise(comparison, rows[i]) ? 0 : keys[i][2];
    }
    for (size_t k = 0; k < COUNT_OF(keys[0]) && comparison->key != SORT_NAME; k++)
        if (keys[0][k] != keys[1][k])
            return COMPARE(keys[1][k], keys[0][k]);
    return strcmp(rows[0]->label, rows[1]->label);
}

static void add_change(struct table *table, uint64_t base, uint64_t now, const char *amount,
                       bool noise)
{
    AUTO_FREE char *text =
        base == now ? memory_string("=")
                    : memory_format("%s%c%s", noise ? "~" : "", now > base ? '+' : '-', amount);
    table_figure(table,
                 noise || base == now ? TONE_FAINT
                 : now > base         ? TONE_HOT
                                      : TONE_GOOD,
                 text);
}

static void add_unknown(struct table *table, size_t columns)
{
    while (columns--)
        table_figure(table, TONE_PLAIN, UNITS_UNKNOWN);
}

static void add_row(const struct comparison *comparison, struct table *table, const struct row *row,
                    const char *label)
{
    const struct diff *diff = comparison->diff;
    const struct side *base = &row->sides[BASE], *now = &row->sides[NOW];
    bool noise = time_change(comparison, row) && is_noise(comparison, row);
    if (is_timed(diff, row)) {
        table_figure(table, TONE_PLAIN, units_time(time_of(comparison, base)).text);
        table_figure(table, TONE_PLAIN, units_time(time_of(comparison, now)).text);
        add_change(table, time_of(comparison, base), time_of(comparison, now),
                   units_time(time_change(comparison, row)).text, noise);
    } else if (diff->has_time) {
        add_unknown(table, 3);
    }
    if (is_counted(diff, row)) {
        table_figure(table, TONE_PLAIN, units_count(now->calls).text);
        add_change(table, base->calls, now->calls, units_count(calls_change(diff, row)).text,
                   false);
    } else if (diff->has_calls) {
        add_unknown(table, 2);
    }
    /* Without a probe, no samples do not prove that it did not run. */
    const char *remark = row->tag;
    if (noise && !calls_change(diff, row))
        remark = "(noise)";
    else if (is_counted(diff, row) && calls_change(diff, row) && base->present != now->present)
        remark = now->present ? "(new)" : "(gone)";
    table_name(table, row == &diff->all ? TONE_STRONG : TONE_PLAIN, 0, label, remark);
}

static void print_introduction(const struct diff *diff, const struct style *style, FILE *out)
{
    for (size_t side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        style_paragraph(style, out, "%s %s%s (%s)",
                        side == BASE ? "Base:" : "Now: ", profile->recordings.items[0].path,
                        profile->recordings.count > 1 ? " and others" : "", profile->run.command);
        section_warnings(profile, style, 0, out);
    }
    if (diff->has_time)
        style_paragraph(
            style, out, "Times are from %s.%s", run_time_kind(&diff->profiles[NOW]->run),
            diff->profiles[NOW]->run.timed ? ""
                                           : " \"~\" marks a change within the noise of sampling.");
    if (diff->has_calls && diff->counted_once)
        style_paragraph(style, out,
                        "The calls of %s function%s are left out: only one side had a probe.",
                        units_count(diff->counted_once).text, units_plural(diff->counted_once));
    (void)fputc('\n', out);
}

void diff_print(const struct diff *diff, const struct view *view, FILE *out)
{
    struct comparison comparison = {diff, view->sort};
    AUTO_ARRAY ARRAY(const struct row *) changed = {0};
    array_each(row, &diff->rows)
        if (time_change(&comparison, row) || calls_change(diff, row))
            array_push(&changed, row);
    print_introduction(diff, &view->style, out);
    if (!changed.count) {
        style_paragraph(&view->style, out,
                        diff->has_calls || diff->has_time
                            ? "No function changed."
                            : "The recordings have neither calls nor times in common.");
        return;
    }
    qsort_r(changed.items, changed.count, sizeof *changed.items, compare_rows, &comparison);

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

static bool grew(const struct diff *diff, const struct row *row, double percent)
{
    uint64_t base = row->sides[BASE].calls, now = row->sides[NOW].calls;
    return is_counted(diff, row) && now > base &&
           (double)(now - base) * 100 > percent * (double)base;
}

struct error *diff_check_growth(const struct diff *diff, double percent, char **excess)
{
    for (size_t side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        if (!profile->run.probed || profile->partial || profile->run.lost_events)
            return error_new("--fail-above needs whole call counts, but %s %s",
                             profile->recordings.items[0].path,
                             profile->run.probed ? "is partial" : "was recorded with -S");
    }
    /* A new function has no percentage of its own. It shows in the sum. */
    const struct row *worst = NULL;
    array_each(row, &diff->rows)
        if (row->sides[BASE].calls && grew(diff, row, percent) &&
            (!worst || calls_change(diff, row) > calls_change(diff, worst)))
            worst = row;
    if (!worst && grew(diff, &diff->all, percent))
        worst = &diff->all;
    if (worst)
        *excess = memory_format("the calls of %s grew from %s to %s, which is more than %g%%",
                                worst->label ? worst->label : "all functions together",
                                units_count(worst->sides[BASE].calls).text,
                                units_count(worst->sides[NOW].calls).text, percent);
    return NULL;
}

#include "report/text/listing.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/profile/events.h"
#include "report/profile/latency.h"
#include "report/profile/waiting.h"
#include "report/text/units.h"
#include "symbols/naming.h"

#define EMPTY_SHARE 100

struct ordering {
    const struct profile_function *functions;
    enum sort_key key;
    bool counts_waiting; /* Also the time of threads that only wait. */
};

static uint64_t ranked_ns(const struct ordering *ordering, uint64_t ns, uint64_t waiting_ns)
{
    return ordering->counts_waiting ? ns : ns - MIN(ns, waiting_ns);
}

static uint64_t sort_value(const struct ordering *ordering, const struct profile_function *function,
                           enum sort_key key)
{
    switch (key) {
    case SORT_SELF:
        return ranked_ns(ordering, function->self_ns, function->waiting_self_ns);
    case SORT_TOTAL:
        return ranked_ns(ordering, function->total_ns, function->waiting_total_ns);
    case SORT_MAX:
        return function->max_ns;
    default:
        return function->calls;
    }
}

static int compare_functions(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct profile_function *a = &ordering->functions[*(const uint32_t *)left];
    const struct profile_function *b = &ordering->functions[*(const uint32_t *)right];
    const enum sort_key keys[] = {ordering->key, SORT_CALLS, SORT_TOTAL};
    for (size_t i = 0; i < COUNT_OF(keys) && ordering->key != SORT_NAME; i++)
        if (sort_value(ordering, a, keys[i]) != sort_value(ordering, b, keys[i]))
            return COMPARE(sort_value(ordering, b, keys[i]), sort_value(ordering, a, keys[i]));
    int order = strcmp(a->label, b->label);
    return order ? order : COMPARE(a, b);
}

static char **tag_modules(const struct profile *profile)
{
    char **tags = memory_alloc(profile->modules.count, sizeof *tags);
    uint32_t busiest = profile_busiest_process(profile);
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        if (busiest != NO_INDEX && profile->processes.items[busiest].executable == i)
            continue;
        AUTO_FREE char *name = text_printable(profile->modules.items[i].name);
        tags[i] = memory_format(*name == '[' ? "%s" : "[%s]", name);
    }
    return tags;
}

struct listing listing_new(const struct profile *profile)
{
    return (struct listing){.profile = profile,
                            .shows_time = profile->total_ns != 0,
                            .shows_calls = profile->run.probed,
                            .module_tags = tag_modules(profile)};
}

/* Whether it is a piece of every program's start and end that took no time to speak of. */
static bool is_empty(const struct profile *profile, const struct profile_function *function)
{
    const char *symbol = function->symbol ?: "";
    return function->self_ns <= profile->total_ns / EMPTY_SHARE &&
           (symbol_is_start_up(symbol) || strcmp(symbol, "_start") == 0 ||
            strcmp(symbol, "__libc_start_call_main") == 0 ||
            strcmp(symbol, "__libc_start_main") == 0 ||
            glob_matches("__libc_start_main@*", symbol));
}

struct error *listing_check_sort(const struct profile *profile, enum sort_key key)
{
    if (key == SORT_MAX && !profile->run.timed)
        return error_new("--sort max needs timestamps; record with --times");
    return key == SORT_CALLS && !profile->run.probed
               ? error_prefix(events_require(profile), "--sort calls")
               : NULL;
}

void listing_rank(struct listing *listing, const struct view *view, enum sort_key usual_key)
{
    const struct profile *profile = listing->profile;
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].seen && profile->functions.items[i].focused &&
            !(view->skips_empty_rows && is_empty(profile, &profile->functions.items[i])))
            array_push(&listing->functions, i);
    struct ordering ordering = {profile->functions.items,
                                view->sort && view->sort <= SORT_MAX ? view->sort : usual_key,
                                view->sort != SORT_DEFAULT};
    if (listing->functions.count)
        qsort_r(listing->functions.items, listing->functions.count, sizeof(uint32_t),
                compare_functions, &ordering);
    size_t shown = rows_shown(listing->functions.count, view->top);
    listing->left_out = listing->functions.count - shown;
    listing->functions.count = shown;
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->profile->modules.count; i++)
        free(listing->module_tags[i]);
    free(listing->module_tags);
    array_free(&listing->functions);
}

const char *listing_tag(const struct listing *listing, uint32_t function)
{
    if (function >= listing->profile->functions.count)
        return NULL;
    /* A function with no symbol has its module in its name. */
    const struct profile_function *named = &listing->profile->functions.items[function];
    if (named->inlined)
        return "(inlined)";
    return named->symbol ? listing->module_tags[named->module] : NULL;
}

/* Each whole call has a duration, so the rest never ended. In a part of a run they may have. */
static bool has_unfinished_calls(const struct profile *profile,
                                 const struct profile_function *function)
{
    bool lacks_some = profile->time_source == TIME_TIMESTAMPS && function->has_time &&
                      !profile->partial && !profile->has_window && !profile->has_inside &&
                      !function->lacks_durations && function->calls > latency_calls(function);
    for (size_t i = 0; lacks_some && i < profile->recordings.count; i++)
        lacks_some = profile->recordings.items[i].run.timed;
    return lacks_some;
}

const char *listing_remark(const struct profile *profile, const struct profile_function *function)
{
    if (function->time_is_bound)
        return "(at most)";
    if (function_only_waits(function))
        return "(waits)";
    return has_unfinished_calls(profile, function) ? "(unfinished)" : NULL;
}

void listing_function(const struct listing *listing, struct table *table, enum tone tone,
                      uint32_t index)
{
    const struct profile_function *function = &listing->profile->functions.items[index];
    const char *tag = listing_tag(listing, index);
    const char *remark = listing_remark(listing->profile, function);
    AUTO_FREE char *both = remark && tag ? memory_format("%s %s", remark, tag) : NULL;
    table->subject = index + 1;
    table_name(table, tone, 0, function->label, both ?: remark ?: tag);
}

void listing_share(const struct listing *listing, struct table *table, bool known, uint64_t ns)
{
    uint64_t whole = listing->profile->total_ns;
    if (listing->shows_time)
        table_figure(table, tone_of_share(ns, whole),
                     known ? units_share(ns, whole).text : UNITS_UNKNOWN);
}

void listing_time(const struct listing *listing, struct table *table, bool known, uint64_t ns)
{
    if (listing->shows_time)
        table_figure(table, TONE_PLAIN, known ? units_time(ns).text : UNITS_UNKNOWN);
}

void listing_calls(const struct listing *listing, struct table *table, bool known, uint64_t calls)
{
    if (listing->shows_calls)
        table_figure(table, TONE_PLAIN, known ? units_count(calls).text : UNITS_UNKNOWN);
}

void listing_more(struct table *table, size_t left_out, const char *advice)
{
    if (!left_out)
        return;
    AUTO_FREE char *line = memory_format("and %s more", units_count(left_out).text);
    table_name(table, TONE_FAINT, 0, line, advice);
}

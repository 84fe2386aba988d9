/* Which functions were probed, and why the others were not. */
#include "report/sections/sections.h"

#include <sys/param.h>

#include "base/index_map.h"
#include "base/text.h"
#include "report/text/listing.h"
#include "report/text/units.h"

#define REASONS_SHOWN 2

struct reason {
    const char *text;
    size_t functions;
};

typedef ARRAY(struct reason) reason_array;

static void add_reason(reason_array *reasons, struct index_map *known, const char *text,
                       size_t functions)
{
    uint32_t index = index_map_intern(known, (struct index_key){.a = index_map_text(known, text)},
                                      reasons->count);
    if (index == reasons->count)
        array_push(reasons, (struct reason){text, 0});
    reasons->items[index].functions += functions;
}

static int compare_reasons(const void *left, const void *right)
{
    const struct reason *a = left, *b = right;
    return a->functions != b->functions ? COMPARE(b->functions, a->functions)
                                        : strcmp(a->text, b->text);
}

static bool has_coverage(const struct profile *profile, const struct profile_function *function,
                         enum coverage coverage)
{
    return function->coverage == coverage && profile->modules.items[function->module].selected;
}

/* Writes a sentence such as " No probe in 3: this reason (2); that reason (1)." */
static void describe_coverage(const struct profile *profile, enum coverage coverage,
                              const char *lack, FILE *text)
{
    uint32_t count = profile->coverage[coverage];
    if (!count)
        return;
    AUTO_ARRAY reason_array reasons = {0};
    struct index_map known = {0};
    array_each(function, &profile->functions)
        if (has_coverage(profile, function, coverage) && function->reason)
            add_reason(&reasons, &known, function->reason, 1);
    /* Functions that were planned and never ran have no record to carry this reason. */
    size_t unexplained = count;
    array_each(reason, &reasons)
        unexplained -= MIN(reason->functions, unexplained);
    if (unexplained && coverage == COVERAGE_SKIPPED)
        add_reason(&reasons, &known, REASON_NEVER_PLANTED, unexplained);
    index_map_free(&known);
    array_sort(&reasons, compare_reasons);

    (void)fprintf(text, " %s in %s", lack, units_count(count).text);
    for (size_t i = 0; i < reasons.count && i < REASONS_SHOWN; i++) {
        (void)fprintf(text, "%s %s", i ? ";" : ":", reasons.items[i].text);
        if (reasons.count > 1)
            (void)fprintf(text, " (%s)", units_count(reasons.items[i].functions).text);
    }
    (void)fputs(reasons.count > REASONS_SHOWN ? "; and other reasons." : ".", text);
}

void section_probes(const struct profile *profile, const struct style *style, FILE *out)
{
    if (!profile->run.probed)
        return;
    AUTO_FREE char *details = NULL;
    size_t size;
    FILE *text = open_memstream(&details, &size);
    if (text) {
        if (profile->coverage[COVERAGE_BREAKPOINT])
            (void)fprintf(text, " Breakpoints were planted in %s.",
                          units_count(profile->coverage[COVERAGE_BREAKPOINT]).text);
        describe_coverage(profile, COVERAGE_SKIPPED, "No probe", text);
        describe_coverage(profile, COVERAGE_ENTRY_ONLY,
                          "Calls are counted but may seem to end late", text);
        (void)fclose(text);
    }
    uint64_t in_scope = coverage_in_scope(profile->coverage);
    style_paragraph(style, out, "Probed %s of %s function%s.%s",
                    units_count(coverage_probed(profile->coverage)).text,
                    units_count(in_scope).text, units_plural(in_scope), details ? details : "");
}

static int compare_by_reason(const void *left, const void *right, void *functions)
{
    const struct profile_function *a =
        (struct profile_function *)functions + *(const uint32_t *)left;
    const struct profile_function *b =
        (struct profile_function *)functions + *(const uint32_t *)right;
    int order = strcmp(a->reason ? a->reason : "", b->reason ? b->reason : "");
    return order ? order : COMPARE(a, b);
}

static void list_by_reason(const struct listing *listing, const struct style *style,
                           enum coverage coverage, const char *title, uint32_t top, FILE *out)
{
    const struct profile *profile = listing->profile;
    AUTO_ARRAY ARRAY(uint32_t) listed = {0};
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (has_coverage(profile, &profile->functions.items[i], coverage) &&
            profile->functions.items[i].focused)
            array_push(&listed, i);
    if (!listed.count)
        return;
    qsort_r(listed.items, listed.count, sizeof *listed.items, compare_by_reason,
            profile->functions.items);

    struct table table = {.style = *style};
    size_t shown = rows_shown(listed.count, top);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_function *function = &profile->functions.items[listed.items[i]];
        if (!i || function->reason != profile->functions.items[listed.items[i - 1]].reason) {
            AUTO_FREE char *reason = text_printable(function->reason ? function->reason : "");
            table_name(&table, TONE_PLAIN, 0, *reason ? reason : "no reason recorded", NULL);
        }
        table_name(&table, TONE_PLAIN, 4, function->label, listing_tag(listing, listed.items[i]));
    }
    listing_more(&table, listed.count - shown, NULL);
    style_title(style, title, out);
    table_print(&table, out);
}

void section_unprobed(const struct profile *profile, const struct style *style, uint32_t top,
                      FILE *out)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    list_by_reason(&listing, style, COVERAGE_SKIPPED, "Not probed, and so left to the samples", top,
                   out);
    list_by_reason(&listing, style, COVERAGE_ENTRY_ONLY,
                   "Counted exactly, but their calls may seem to end late", top, out);
}

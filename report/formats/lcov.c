/* Function coverage as a tracefile for lcov and genhtml, as geninfo(1) describes it. */
#include <inttypes.h>

#include "base/text.h"
#include "report/formats/format.h"
#include "report/profile/probed.h"

/* The format has no way to say "unknown", so a function that may have run uncounted is left out. */
static bool is_known(const struct probed_function *function)
{
    return function->file && function->line && function->symbol && !function->shares_calls &&
           (function->calls || function->outcome == PROBED_NEVER_RAN);
}

static int compare_places(const void *left, const void *right)
{
    const struct probed_function *const *a = left, *const *b = right;
    return strcmp((*a)->file, (*b)->file)
               ?: COMPARE((*a)->line, (*b)->line) ?: strcmp((*a)->symbol, (*b)->symbol);
}

/* A comma would end the field. */
static char *field_of(const char *symbol)
{
    char *name = text_printable(symbol);
    for (char *comma = name; (comma = strchr(comma, ','));)
        *comma = ';';
    return name;
}

typedef const struct probed_function *const *function_cursor;

/* Adds up the calls of the functions at `*at` that have its line, as a template's instances do. */
static uint64_t take_line(function_cursor *at, function_cursor end)
{
    uint64_t calls = 0;
    for (uint32_t line = (**at)->line; *at < end && (**at)->line == line; ++*at)
        calls += (**at)->calls;
    return calls;
}

/* Readers refuse a file that has no lines, so each function's first line has its count. */
static void put_file(function_cursor first, function_cursor end, FILE *out)
{
    AUTO_FREE char *path = text_printable((*first)->file);
    (void)fprintf(out, "TN:\nSF:%s\n", path);
    size_t found = 0, hit = 0;
    for (function_cursor at = first; at < end; at++, found++) {
        AUTO_FREE char *name = field_of((*at)->symbol);
        (void)fprintf(out, "FN:%" PRIu32 ",%s\n", (*at)->line, name);
        uint64_t calls = (*at)->calls;
        (void)fprintf(out, "FNDA:%" PRIu64 ",%s\n", calls, name);
        hit += calls != 0;
    }
    (void)fprintf(out, "FNF:%zu\nFNH:%zu\n", found, hit);
    found = hit = 0;
    for (function_cursor at = first; at < end; found++) {
        uint32_t line = (*at)->line;
        uint64_t calls = take_line(&at, end);
        (void)fprintf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", line, calls);
        hit += calls != 0;
    }
    (void)fprintf(out, "LF:%zu\nLH:%zu\nend_of_record\n", found, hit);
}

struct error *format_lcov(const struct profile *profile, const struct view *view, FILE *out)
{
    (void)view;
    array_each(recording, &profile->recordings)
        if (recording->counts == COUNTS_INCOMPLETE)
            return error_new("lcov needs whole call counts, but those of %s are incomplete. %s",
                             recording->path, recording->incomplete_because);
    CLEANUP(probed_functions_free) struct probed_functions functions = {0};
    TRY(probed_functions_read(profile, &functions));
    AUTO_ARRAY ARRAY(const struct probed_function *) known = {0};
    array_each(function, &functions.listed)
        if (is_known(function))
            array_push(&known, function);
    if (!known.count)
        return error_new("no probed function has a source line; build with -g, or use --symbols");
    array_sort(&known, compare_places);
    for (function_cursor first = known.items, end; first < known.items + known.count; first = end) {
        for (end = first; end < known.items + known.count && !strcmp((*end)->file, (*first)->file);)
            end++;
        put_file(first, end, out);
    }
    return NULL;
}

/* The probed functions that never ran. */
#include <sys/param.h>

#include "base/text.h"
#include "report/profile/probed.h"
#include "report/sections/sections.h"
#include "report/text/listing.h"
#include "report/text/units.h"

/* By source position, so that the functions of a file stand together. */
static int compare_places(const void *left, const void *right)
{
    const struct probed_function *a = left, *b = right;
    return COMPARE(a->module, b->module)
               ?: strcmp(a->file ?: "", b->file ?: "")
               ?: COMPARE(a->line, b->line) ?: COMPARE(a->address, b->address);
}

static void print_group(const struct profile *profile, const struct probed_functions *functions,
                        enum probed_outcome outcome, const char *title, const struct view *view,
                        FILE *out)
{
    struct table table = {.style = view->style};
    size_t count = 0;
    array_each(function, &functions->listed) {
        if (function->outcome != outcome || (count++ >= view->top && view->top))
            continue;
        if (count == 1)
            table_headings(&table, "bytes|function");
        AUTO_FREE char *place =
            function->file ? memory_format("%s:%u", basename(function->file), function->line)
                           : memory_format("[%s]", profile->modules.items[function->module].name);
        AUTO_FREE char *printable = text_printable(place);
        table_figure(&table, TONE_PLAIN, units_count(function->size).text);
        table_name(&table, TONE_PLAIN, 0, function->label, printable);
    }
    if (!count)
        return;
    listing_more(&table, count - rows_shown(count, view->top), NULL);
    style_title(&view->style, title, out);
    table_print(&table, out);
}

static void print_left_out(const struct profile *profile, const struct probed_functions *functions,
                           const struct view *view, FILE *out)
{
    if (!functions->left_out.count)
        return;
    struct table table = {.style = view->style};
    table_headings(&table, "probed|module");
    size_t shown = rows_shown(functions->left_out.count, view->top);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_module *module =
            &profile->modules.items[functions->left_out.items[i].module];
        AUTO_FREE char *path = text_printable(module->path);
        table_figure(&table, TONE_PLAIN, units_count(module->probed.count).text);
        AUTO_FREE char *reason = memory_format("(%s)", functions->left_out.items[i].reason);
        table_name(&table, TONE_PLAIN, 0, path, reason);
    }
    listing_more(&table, functions->left_out.count - shown, NULL);
    style_title(&view->style, "Left out", out);
    table_print(&table, out);
}

struct error *format_unused(const struct profile *profile, const struct view *view, FILE *out)
{
    CLEANUP(probed_functions_free) struct probed_functions functions = {0};
    TRY(probed_functions_read(profile, &functions));
    array_sort(&functions.listed, compare_places);
    size_t counts[PROBED_NO_DEBUG_INFO + 1] = {0};
    array_each(function, &functions.listed)
        counts[function->outcome]++;

    const struct style *style = &view->style;
    bool whole = profile->counts == COUNTS_COMPLETE;
    section_run(profile, style, out);
    section_warnings(profile, style, 0, out);
    if (functions.listed.count)
        style_paragraph(style, out, "Of %s probed function%s, %s ran and %s did not%s.",
                        units_count(functions.listed.count).text,
                        units_plural(functions.listed.count), units_count(counts[PROBED_RAN]).text,
                        units_count(counts[PROBED_NEVER_RAN]).text,
                        whole ? "" : " while calls were counted");
    if (counts[PROBED_INLINED])
        style_paragraph(style, out,
                        "%s more had no call, but may have run where the compiler inlined them.",
                        units_count(counts[PROBED_INLINED]).text);
    print_group(profile, &functions, PROBED_NEVER_RAN,
                whole ? "Never ran" : "Did not run while calls were counted", view, out);
    print_group(profile, &functions, PROBED_NO_DEBUG_INFO,
                "Had no call, but have no debug information to say whether they ran inlined", view,
                out);
    print_left_out(profile, &functions, view, out);
    return NULL;
}

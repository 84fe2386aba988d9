/* One page that works offline: report/page/, with the profile in it as JSON. */
#include <inttypes.h>

#include "report/formats/format.h"
#include "report/formats/json_text.h"
#include "report/sections/sections.h"

static const char body[] = {
#include "report/page/body.html.inc"
};
static const char styles[] = {
#include "report/page/page.css.inc"
};
static const char *const scripts[] = {
    (const char[]){
#include "report/page/model.js.inc"
    },
    (const char[]){
#include "report/page/flame.js.inc"
    },
    (const char[]){
#include "report/page/tables.js.inc"
    },
    (const char[]){
#include "report/page/page.js.inc"
    },
};

#define HEAD                                                                                       \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                              \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "                  \
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"                                   \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<title>cyglaunch</title>\n"

/* Fewer than in other exports, so that the page opens at once. Recorded stacks all have room. */
#define REPLAYED_NODES 50000

/* The rows of the page's function table that stand for no function. */
enum {
    ROW_ROOT,
    ROW_OTHER,
    ROW_UNKNOWN,
    FIRST_FUNCTION_ROW
};

struct page {
    const struct profile *profile;
    FILE *out;
    uint32_t *rows; /* By function. */
};

static void put_text(FILE *out, const char *before, const char *text)
{
    AUTO_FREE char *quoted = json_text(text);
    (void)fprintf(out, "%s%s", before, quoted);
}

static void put_figure(FILE *out, bool measured, uint64_t figure)
{
    if (measured)
        (void)fprintf(out, ",%" PRIu64, figure);
    else
        (void)fputs(",null", out);
}

static void describe_warnings(const struct profile *profile, const struct style *style, FILE *out)
{
    section_warnings(profile, style, 0, out);
    section_crashes(profile, &(struct view){.style = *style}, CRASH_GLANCE, out);
}

/* What the text report says, as a list of paragraphs. */
static struct error *put_prose(const struct page *page, const char *key,
                               void describe(const struct profile *, const struct style *, FILE *))
{
    AUTO_FREE char *prose = NULL;
    size_t size;
    FILE *memory = open_memstream(&prose, &size);
    if (memory)
        describe(page->profile, &(struct style){.width = UINT16_MAX}, memory);
    if (!memory || fclose(memory) != 0)
        return error_errno("cannot describe the profile");
    (void)fprintf(page->out, "\"%s\":[", key);
    const char *separator = "";
    for (char *rest = prose, *line; (line = strsep(&rest, "\n")) && rest; separator = ",")
        put_text(page->out, separator, line);
    (void)fputs("],\n", page->out);
    return NULL;
}

static void put_modules(const struct page *page)
{
    const struct profile *profile = page->profile;
    uint32_t process = profile_busiest_process(profile);
    (void)fprintf(page->out, "\"program\":%" PRIu32 ",\"modules\":[",
                  process == NO_INDEX ? NO_INDEX : profile->processes.items[process].executable);
    array_each(module, &profile->modules)
        put_text(page->out, module == profile->modules.items ? "" : ",", module->path);
    (void)fputs("],\n", page->out);
}

/* model.js names the fields of each row. */
static void put_functions(const struct page *page)
{
    const struct profile *profile = page->profile;
    FILE *out = page->out;
    AUTO_FREE struct heap_figures *heaps = memory_alloc(profile->functions.count, sizeof *heaps);
    array_each(site, &profile->heap_sites)
        if (site->frame != NO_INDEX)
            heap_figures_add(&heaps[profile->frames.items[site->frame].function], &site->figures);

    (void)fputs("\"functions\":[[\"[all]\"],[\"[other]\"],[\"[unknown]\"]", out);
    uint32_t next_row = FIRST_FUNCTION_ROW;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        page->rows[i] = function->seen ? next_row++ : ROW_UNKNOWN;
        if (!function->seen)
            continue;
        put_text(out, ",\n[", function->title);
        put_figure(out, true, function->focused);
        put_figure(out, function->module != NO_INDEX, function->module);
        put_figure(out, function->has_calls, function->calls);
        put_figure(out, function->has_time && profile->total_ns, function->self_ns);
        put_figure(out, function->has_time && profile->total_ns, function->total_ns);
        put_figure(out, function->has_extremes, function->min_ns);
        put_figure(out, function->has_extremes, function->max_ns);
        put_figure(out, profile->has_heap, heaps[i].bytes);
        put_figure(out, profile->has_heap, heaps[i].live_bytes);
        if (function->reason)
            put_text(out, ",", function->reason);
        (void)fputc(']', out);
    }
    (void)fputs("],\n", out);
}

static void put_edges(const struct page *page)
{
    const struct profile *profile = page->profile;
    const char *separator = "";
    (void)fputs("\"edges\":[", page->out);
    array_each(edge, &profile->edges) {
        uint32_t caller = edge->caller == NO_INDEX         ? ROW_ROOT
                          : edge->caller == CALLER_UNKNOWN ? ROW_UNKNOWN
                                                           : page->rows[edge->caller];
        bool timed = profile->time_source == TIME_TIMESTAMPS;
        if (timed && !edge->calls && !edge->ns)
            continue;
        (void)fprintf(page->out, "%s%" PRIu32 ",%" PRIu32, separator, caller,
                      page->rows[edge->callee]);
        put_figure(page->out, edge->calls, edge->calls);
        put_figure(page->out, edge_has_time(edge), edge->ns);
        separator = ",";
    }
    (void)fputs("],\n", page->out);
}

static uint32_t row_of(const struct page *page, const struct tree_node *node)
{
    switch (node->function) {
    case TREE_ROOT:
        return ROW_ROOT;
    case TREE_OTHER:
        return ROW_OTHER;
    case TREE_UNKNOWN:
        return ROW_UNKNOWN;
    default:
        return page->rows[node->function];
    }
}

/* Each node before its children, as three numbers, and each part of the overflow as three more. */
static void put_tree(const struct page *page, const struct call_tree *tree)
{
    (void)fprintf(page->out, "\n\"%s\":{\"nodes\":[", weight_name(tree->weight));
    for (uint32_t at = 0; at != NO_INDEX; at = call_tree_next(tree, at, true)) {
        const struct tree_node *node = &tree->nodes.items[at];
        (void)fprintf(page->out, "%s%" PRIu32 ",%" PRIu32 ",%" PRIu64, at ? "," : "",
                      row_of(page, node), node->depth, node->total);
    }
    (void)fputs("],\"overflow\":[", page->out);
    array_each(part, &tree->overflow)
        (void)fprintf(page->out, "%s%" PRIu32 ",%" PRIu32 ",%" PRIu64,
                      part == tree->overflow.items ? "" : ",", page->rows[part->function],
                      part->caller == NO_INDEX ? ROW_OTHER : page->rows[part->caller],
                      part->weight);
    (void)fputs("]}", page->out);
}

static struct error *put_trees(const struct page *page, const struct view *view)
{
    const char *separator = "";
    (void)fputs("\"trees\":{", page->out);
    for (enum weight weight = WEIGHT_TIME; weight <= WEIGHT_ALLOCATIONS; weight++) {
        /* Samples say much the same as the time that is made from them. */
        bool wanted = weight != WEIGHT_SAMPLES || page->profile->time_source == TIME_TIMESTAMPS;
        if (weight != view->weight && !(wanted && weight_is_measured(page->profile, weight)))
            continue;
        struct tree_options options = {.weight = weight,
                                       .max_nodes =
                                           REPLAYED_NODES + (uint32_t)page->profile->frames.count,
                                       .progress = view->progress};
        CLEANUP(call_tree_free) struct call_tree tree;
        TRY(call_tree_build(page->profile, &options, &tree));
        (void)fputs(separator, page->out);
        put_tree(page, &tree);
        separator = ",";
    }
    (void)fputc('}', page->out);
    return NULL;
}

struct error *format_html(const struct profile *profile, const struct view *view, FILE *out)
{
    AUTO_FREE uint32_t *rows = memory_alloc(profile->functions.count, sizeof *rows);
    const struct page page = {profile, out, rows};
    (void)fprintf(out, HEAD "<style>\n%s</style>\n%s", styles, body);
    (void)fprintf(out,
                  "<script type=\"application/json\" id=\"profile\">{\n"
                  "\"weight\":\"%s\",\"reverse\":%d,\"hasCalls\":%d,\"totalNs\":%" PRIu64 ",\n",
                  weight_name(view->weight), view->reverse, profile->run.probed, profile->total_ns);
    TRY(put_prose(&page, "overview", section_overview));
    TRY(put_prose(&page, "warnings", describe_warnings));
    put_modules(&page);
    put_functions(&page);
    put_edges(&page);
    TRY(put_trees(&page, view));
    (void)fputs("}</script>\n<script type=\"module\">\n", out);
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        (void)fputs(scripts[i], out);
    (void)fputs("</script>\n</html>\n", out);
    return NULL;
}

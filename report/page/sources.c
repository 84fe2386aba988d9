/* The source of the page's hot functions, with the figures of --annotate. */
#include "report/annotate/source_lines.h"
#include "report/page/parts.h"

#define MOST_FUNCTIONS 300
#define MOST_LINES 15000

/* A sample in a callee makes a function this many times less hot than one of its own. */
#define CALLEE_DISCOUNT 10

struct candidate {
    uint32_t function;
    uint64_t heat;
};

static int compare_hottest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return COMPARE(b->heat, a->heat) ?: COMPARE(a->function, b->function);
}

static void put_excerpt(struct page_data *data, const struct source_excerpt *excerpt)
{
    data_open(data, '{');
    data_text(data_key(data, "title"), excerpt->title);
    data_open(data_key(data, "lines"), '[');
    array_each(line, &excerpt->lines) {
        const struct source_figures *figures = &line->figures;
        data_open(data, '[');
        data_figure(data, line->number, line->number);
        data_text(data, line->text ?: "");
        if (figures->total_samples)
            DATA_NUMBERS(data, figures->self_ns, figures->total_ns, figures->self_samples,
                         figures->total_samples);
        data_close(data, ']');
    }
    data_close(data, ']');
    data_close(data, '}');
}

/* Its excerpts, or why it has none. Returns how many lines they have. */
static size_t put_source(struct page_data *data, uint32_t function)
{
    CLEANUP(source_free) source_excerpts excerpts = source_read(data->profile, function);
    AUTO_FREE char *key = memory_format("%u", data_row(data, function));
    if (!excerpts.count) {
        AUTO_FREE char *why = source_explain_lack(data->profile, function);
        data_text(data_key(data, key), why);
        return 0;
    }
    size_t lines = 0;
    data_open(data_key(data, key), '[');
    array_each(excerpt, &excerpts) {
        put_excerpt(data, excerpt);
        lines += excerpt->lines.count;
    }
    data_close(data, ']');
    return lines;
}

void page_put_sources(struct page_data *data)
{
    const struct profile *profile = data->profile;
    AUTO_ARRAY ARRAY(struct candidate) candidates = {0};
    for (uint32_t i = 0; i < profile->functions.count && !data->view->leaves_out_source; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        if (function->total_samples)
            array_push(&candidates, (struct candidate){i, CALLEE_DISCOUNT * function->self_samples +
                                                              function->total_samples});
    }
    array_sort(&candidates, compare_hottest_first);
    size_t shown = 0;
    data_open(data_key(data, "sources"), '{');
    for (size_t lines = 0;
         shown < rows_shown(candidates.count, MOST_FUNCTIONS) && lines < MOST_LINES;)
        lines += put_source(data, candidates.items[shown++].function);
    data_close(data, '}');
    data_text(
        data_key(data, "sourcesRemark"),
        data->view->leaves_out_source ? "The page was made with --no-source."
        : shown < candidates.count
            ? "The page has the source of only the hottest functions; see cygreport --annotate."
            : "No sample fell in it, so its lines have no times.");
}

#include "report/page/page.h"

#include "report/page/parts.h"
#include "report/sections/sections.h"

static const char body[] = {
#include "report/page/body.html.inc"
};
static const char styles[] = {
#include "report/page/page.css.inc"
};

/* One string after the other. Each may use what those before it define, and functions of any. */
// clang-format off
static const char scripts[] = {
#include "report/page/scripts/units.js.inc"
#include "report/page/scripts/dom.js.inc"
#include "report/page/scripts/profile.js.inc"
#include "report/page/scripts/names.js.inc"
#include "report/page/scripts/theme.js.inc"
#include "report/page/scripts/tree.js.inc"
#include "report/page/scripts/bottom_up.js.inc"
#include "report/page/scripts/table.js.inc"
#include "report/page/scripts/tracks.js.inc"
#include "report/page/scripts/samples.js.inc"
#include "report/page/scripts/figures.js.inc"
#include "report/page/scripts/diff.js.inc"
#include "report/page/scripts/call_charts.js.inc"
#include "report/page/scripts/address.js.inc"
#include "report/page/scripts/matching.js.inc"
#include "report/page/scripts/path_graph.js.inc"
#include "report/page/scripts/flame.js.inc"
#include "report/page/scripts/toolbar.js.inc"
#include "report/page/scripts/graph_pane.js.inc"
#include "report/page/scripts/list_pane.js.inc"
#include "report/page/scripts/source.js.inc"
#include "report/page/scripts/details_pane.js.inc"
#include "report/page/scripts/activity.js.inc"
#include "report/page/scripts/growth.js.inc"
#include "report/page/scripts/timeline_pane.js.inc"
#include "report/page/scripts/selecting.js.inc"
#include "report/page/scripts/keys.js.inc"
#include "report/page/scripts/page.js.inc"
};
// clang-format on

#define HEAD                                                                                       \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                              \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "                  \
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"                                   \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<title>cyglaunch</title>\n"

static struct error *put_overview(struct page_data *data, const struct diff *diff)
{
    struct prose prose;
    TRY(prose_open(&prose));
    section_overview(data->profile, &prose.style, prose.out);
    TRY(data_prose(data_key(data, "overview"), &prose));
    TRY(prose_open(&prose));
    if (!diff) /* Its introduction has those of both sides. */
        section_warnings(data->profile, &prose.style, 0, prose.out);
    return data_prose(data_key(data, "warnings"), &prose);
}

static void put_settings(struct page_data *data)
{
    static const char *const columns[] = {
        [SORT_DEFAULT] = "",    [SORT_SELF] = "self", [SORT_TOTAL] = "total",
        [SORT_CALLS] = "calls", [SORT_NAME] = "name", [SORT_MAX] = "max"};
    const struct profile *profile = data->profile;
    data_text(data_key(data, "sort"), columns[data->view->sort]);
    data_number(data_key(data, "reverse"), data->view->reverse);
    data_number(data_key(data, "hasCalls"), profile->run.probed);
    data_number(data_key(data, "hasFocus"), profile->has_focus);
    data_number(data_key(data, "wall"), profile->run.wall);
}

static struct error *put_profile(struct page_data *data, const struct diff *diff)
{
    page_number_functions(data);
    data_open(data, '{');
    put_settings(data);
    TRY(put_overview(data, diff));
    TRY(page_put_paths(data, diff));
    TRY(page_put_samples(data, !diff));
    TRY(diff ? page_put_diff(data, diff) : page_put_calls(data) ?: page_put_heap(data));
    page_put_sources(data);
    page_put_functions(data);
    data_close(data, '}');
    return NULL;
}

struct error *page_write(const struct profile *profile, const struct diff *diff,
                         const struct view *view, FILE *out)
{
    TRY(weight_require(profile, view->weight));
    (void)fprintf(out, HEAD "<style>\n%s</style>\n%s", styles, body);
    (void)fputs("<script type=\"application/json\" id=\"profile\">\n", out);
    AUTO_FREE uint32_t *rows = memory_alloc(profile->functions.count, sizeof *rows);
    struct page_data data = {profile, view, out, .rows = rows};
    struct error *error = put_profile(&data, diff);
    array_free(&data.functions);
    TRY(error);
    (void)fputs("\n</script>\n<script type=\"module\">\n", out);
    for (const char *script = scripts; script < scripts + sizeof scripts;
         script += strlen(script) + 1)
        (void)fputs(script, out);
    (void)fputs("</script>\n</html>\n", out);
    return NULL;
}

struct error *format_html(const struct profile *profile, const struct view *view, FILE *out)
{
    return page_write(profile, NULL, view, out);
}

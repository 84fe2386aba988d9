#include "report/tui/views.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/annotate/annotate.h"
#include "report/formats/trace.h"
#include "report/profile/events.h"
#include "report/sections/sections.h"
#include "report/slow/choice.h"
#include "report/text/units.h"
#include "report/tui/function_key.h"
#include "report/tui/keys.h"
#include "symbols/short_names.h"

#define HEAD_NOTES 2
#define LAST_CALLS 1000

/* Of a function's name in a title. */
#define TITLE_NAME_WIDTH 50

/* A sheet that is being filled. */
struct draft {
    struct sheet *sheet;
    const struct place *place;
    struct view view;
    FILE *head, *body;
};

/* The head does not depend on the screen's width. Each note has one line, and the run's view has
 * them whole. */
static void print_run(const struct draft *draft)
{
    section_run(draft->sheet->profile, &(struct style){.color = true}, draft->head);
    section_warnings(draft->sheet->profile, &(struct style){.width = UINT_MAX}, HEAD_NOTES,
                     draft->head);
}

__attribute__((format(printf, 2, 3))) static void print_title(const struct draft *draft,
                                                              const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *title = memory_vformat(format, args);
    va_end(args);
    (void)fprintf(draft->head, "%s%s%s\n", style_tone(&draft->view.style, TONE_STRONG), title,
                  style_tone(&draft->view.style, TONE_PLAIN));
}

static char *title_name(const struct profile *profile, uint32_t function)
{
    return name_shorten(profile->functions.items[function].label, TITLE_NAME_WIDTH);
}

/* Gives the sheet the profile that --focus would, had it named only this function. */
static void focus_on(struct sheet *sheet, uint32_t function)
{
    struct profile *zoomed = sheet->zoomed = NEW(struct profile);
    *zoomed = *sheet->profile;
    array_unshare(&zoomed->functions);
    for (uint32_t i = 0; i < zoomed->functions.count; i++)
        zoomed->functions.items[i].focused = i == function;
    zoomed->has_focus = true;
    sheet->profile = zoomed;
}

/* Applies the zoom, and returns what a title says of it. */
static char *zoom_in(const struct draft *draft)
{
    const struct profile *profile = draft->sheet->profile;
    uint32_t function = function_key_find(profile, draft->place->zoom);
    if (function == NO_INDEX)
        return memory_string(profile->has_focus ? ", with --focus" : "");
    focus_on(draft->sheet, function);
    AUTO_FREE char *name = title_name(profile, function);
    return memory_format(", zoomed to %s", name);
}

static struct error *find_function(const struct draft *draft, uint32_t *function)
{
    const struct profile *profile = draft->sheet->profile;
    if ((*function = function_key_find(profile, draft->place->function)) != NO_INDEX)
        return NULL;
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, &(struct view){0}, SORT_SELF);
    if (!listing.functions.count)
        return error_new("no function was called or sampled");
    *function = listing.functions.items[0];
    return NULL;
}

static struct error *fill_functions(struct draft *draft)
{
    static const char *const keys[] = {
        [SORT_DEFAULT] = "self time", [SORT_SELF] = "self time", [SORT_TOTAL] = "total time",
        [SORT_CALLS] = "calls",       [SORT_NAME] = "name",      [SORT_MAX] = "longest call"};
    const struct profile *profile = draft->sheet->profile;
    enum sort_key key = draft->view.sort = draft->place->sort;
    AUTO_FREE char *focus = zoom_in(draft);
    AUTO_FREE char *times =
        profile->total_ns ? memory_format(" (%s)", profile_time_kind(profile)) : NULL;
    print_run(draft);
    print_title(draft, "Functions by %s%s%s", keys[times || key > SORT_TOTAL ? key : SORT_CALLS],
                focus, times ?: "");
    draft->sheet->table = section_flat_table(profile, &draft->view);
    if (!draft->sheet->table.rows.count)
        section_flat(profile, &draft->view, draft->body);
    return NULL;
}

static struct error *fill_calls(struct draft *draft)
{
    struct sheet *sheet = draft->sheet;
    uint32_t function;
    print_run(draft);
    TRY(find_function(draft, &function));
    AUTO_FREE char *name = title_name(sheet->profile, function);
    print_title(draft, "Callers above and callees below %s", name);
    focus_on(sheet, function);
    sheet->table = section_graph_table(sheet->profile, &draft->view);
    sheet->first_row = 2; /* Past the rule that parts one function from the next. */
    for (size_t row = 0; row < sheet_row_count(sheet); row++)
        if (!sheet->table.rows.items[sheet->first_row + row].indent)
            sheet->start_row = row;
    return NULL;
}

static struct error *fill_tree(struct draft *draft)
{
    struct sheet *sheet = draft->sheet;
    draft->view.weight = draft->place->weight;
    draft->view.reverse = draft->place->kind == VIEW_BOTTOM_UP;
    AUTO_FREE char *zoom = zoom_in(draft);
    print_run(draft);
    AUTO_FREE struct outline *outline = NEW(struct outline);
    struct error *error = outline_build(sheet->profile, &draft->view, outline);
    if (error) {
        outline_free(outline);
        return error;
    }
    const struct call_tree *tree = &outline->tree;
    tree_tell_of_overflow(sheet->profile, tree, &draft->view, draft->head);
    print_title(draft, "%s tree by %s%s", draft->view.reverse ? "Bottom-up" : "Call",
                weight_name(tree->weight), zoom);
    sheet->is_replayed = weight_is_replayed(sheet->profile, tree->weight);
    sheet->start_row = outline_first_branch(outline);
    sheet->outline = TAKE(outline);
    return NULL;
}

/* The function itself, or if it is inlined, the one in which it has most samples. */
static uint32_t find_host(const struct profile *profile, uint32_t function)
{
    const struct profile_frame *frames = profile->frames.items, *best = NULL;
    array_each(frame, &profile->frames)
        if (frame->function == function && (!best || frame->total_samples > best->total_samples))
            best = frame;
    while (best && profile->functions.items[best->function].inlined)
        best = &frames[best->parent];
    return best ? best->function : function;
}

static struct error *fill_source(struct draft *draft)
{
    const struct snapshot *snapshot = draft->sheet->snapshot;
    uint32_t function;
    print_run(draft);
    TRY(find_function(draft, &function));
    uint32_t host = find_host(snapshot->profile, function);
    AUTO_FREE char *name = title_name(snapshot->profile, function);
    AUTO_FREE char *host_name = title_name(snapshot->profile, host);
    /* The tables' own headings scroll away. */
    (void)fputs("Columns: share of its own samples, samples here, and with callees.\n",
                draft->head);
    print_title(draft, "Source of %s%s%s", host_name, host == function ? "" : ", which holds ",
                host == function ? "" : name);
    if (!snapshot->profile->functions.items[host].total_samples)
        return error_new(snapshot->profile->sampled
                             ? "no sample fell in it; record a longer run, or with a higher -F"
                             : "the recording has no samples; record without -F 0");
    /* Inlined functions come after all others, so `host` is the same in both profiles. */
    annotate_function(snapshot->not_inlined, host, &draft->view.style, draft->body);
    return NULL;
}

static uint32_t find_thread(const struct profile *profile, const struct place *place)
{
    const struct profile_thread *busiest = NULL;
    array_each(thread, &profile->threads)
        if (thread_has_trace(thread) && (!busiest || thread->calls > busiest->calls))
            busiest = thread;
    return place->thread ? place->thread - 1
           : busiest     ? (uint32_t)(busiest - profile->threads.items)
                         : NO_INDEX;
}

static struct error *fill_trace(struct draft *draft)
{
    struct sheet *sheet = draft->sheet;
    struct view *view = &draft->view;
    AUTO_FREE char *zoom = zoom_in(draft);
    const struct profile *profile = sheet->profile;
    print_run(draft);
    TRY(events_require(profile));
    if ((sheet->thread = find_thread(profile, draft->place)) == NO_INDEX)
        return error_new("the recording has the order of no call%s",
                         sheet->snapshot->may_grow ? " so far" : "");
    view->top = sheet->request.most;
    view->last = draft->place->last_calls ? view->last ?: LAST_CALLS : 0;
    sheet->is_replayed =
        !view->last || view->longer_than_ns || profile->has_focus || profile->has_inside;
    const struct profile_thread *thread = &profile->threads.items[sheet->thread];
    AUTO_FREE char *name = text_printable(thread->name);
    AUTO_FREE char *part = view->last ? memory_format("Last %s calls", units_count(view->last).text)
                                      : memory_string("Trace");
    print_title(draft, "%s of thread %d (%s) of process %d%s", part, thread->tid, name,
                profile->processes.items[thread->process].pid, zoom);
    return trace_print_thread(profile, view, sheet->thread, NULL, draft->body);
}

static struct error *fill_slow(struct draft *draft)
{
    AUTO_FREE char *zoom = zoom_in(draft);
    draft->view.top = draft->sheet->request.most;
    draft->sheet->is_replayed = true;
    print_title(draft, "Up to %u slow calls%s", draft->view.top, zoom);
    return format_slow(draft->sheet->profile, &draft->view, draft->body);
}

static struct error *fill_run(struct draft *draft)
{
    draft->view.last = 0;
    draft->view.longer_than_ns = 0;
    print_title(draft, "The run");
    return format_run(draft->sheet->profile, &draft->view, draft->body);
}

static struct error *fill_keys(struct draft *draft)
{
    print_title(draft, "Keys");
    keys_print_help(draft->body);
    return NULL;
}

/* What a view depends on. */
enum {
    BY_FUNCTION = 1 << 0,
    BY_ZOOM = 1 << 1,
    BY_SORT = 1 << 2,
    BY_WEIGHT = 1 << 3,
    BY_THREAD = 1 << 4,
    BY_WIDTH = 1 << 5,
};

#define TREE_HINTS "Enter opens  * opens all  z zooms  w weight"

static const struct {
    const char *name;
    struct error *(*fill)(struct draft *draft);
    unsigned depends;
    uint32_t usual_most;
    const char *hints;
} views[VIEW_COUNT] = {
    [VIEW_FUNCTIONS] = {"Functions", fill_functions, BY_SORT | BY_WIDTH, 0,
                        "Enter calls  a source  z zooms  s sorts"},
    [VIEW_CALLS] = {"Calls", fill_calls, BY_FUNCTION | BY_WIDTH, 0,
                    "Enter follows  a source  Esc back"},
    [VIEW_TREE] = {"Tree", fill_tree, BY_ZOOM | BY_WEIGHT, 0, TREE_HINTS},
    [VIEW_BOTTOM_UP] = {"Bottom-up", fill_tree, BY_ZOOM | BY_WEIGHT, 0, TREE_HINTS},
    [VIEW_SOURCE] = {"Source", fill_source, BY_FUNCTION, 0, "Esc back"},
    [VIEW_TRACE] = {"Trace", fill_trace, BY_ZOOM | BY_THREAD | BY_WIDTH, TRACE_FIRST_LINES,
                    "[ ] thread  e first or last calls"},
    [VIEW_SLOW] = {"Slow", fill_slow, BY_ZOOM | BY_WIDTH, SLOW_USUAL_CALLS, "+ more  - fewer"},
    [VIEW_RUN] = {"Run", fill_run, BY_WIDTH, 0, "Esc back"},
    [VIEW_KEYS] = {"Keys", fill_keys, 0, 0, "Esc back"},
};

const char *view_name(enum view_kind kind)
{
    return views[kind].name;
}

const char *view_hints(enum view_kind kind)
{
    return views[kind].hints;
}

bool view_can_zoom(enum view_kind kind)
{
    return views[kind].depends & BY_ZOOM;
}

struct request view_request(struct place place, uint32_t most, unsigned width)
{
    unsigned depends = views[place.kind].depends;
    return (struct request){
        .place = {.kind = place.kind,
                  .function = depends & BY_FUNCTION ? place.function : NO_FUNCTION_KEY,
                  .zoom = depends & BY_ZOOM ? place.zoom : NO_FUNCTION_KEY,
                  .sort = depends & BY_SORT ? place.sort : SORT_DEFAULT,
                  .weight = depends & BY_WEIGHT ? place.weight : WEIGHT_DEFAULT,
                  .thread = depends & BY_THREAD ? place.thread : 0,
                  .last_calls = depends & BY_THREAD && place.last_calls},
        .most = most ?: views[place.kind].usual_most,
        .width = depends & BY_WIDTH ? width : 0,
    };
}

/* The line of source with the largest share, or else that instruction. Instructions come last, and
 * none has more than its line. */
static size_t find_hottest_line(const struct text_lines *body)
{
    size_t hottest = 0;
    double most = 0;
    for (size_t i = 0; i < body->lines.count; i++) {
        const char *line = body->lines.items[i] + strspn(body->lines.items[i], " ");
        enum tone tone;
        (void)style_take_tone(&line, &tone);
        char *end;
        double share = strtod(line, &end);
        if (*end == '%' && share > most) {
            most = share;
            hottest = i;
        }
    }
    return hottest;
}

void view_fill(struct sheet *sheet, const struct view *options, struct progress *progress)
{
    const struct request *request = &sheet->request;
    sheet->style = (struct style){request->width, true, options->style.full_names};
    struct draft draft = {sheet, &request->place,
                          .view = {.style = sheet->style,
                                   .last = options->last,
                                   .longer_than_ns = options->longer_than_ns,
                                   .progress = progress},
                          .head = text_lines_open(&sheet->head),
                          .body = text_lines_open(&sheet->body)};
    struct error *error = views[request->place.kind].fill(&draft);
    if (error)
        style_paragraph(&sheet->style, draft.body, "Not shown: %s.", error->message);
    error_free(error);
    table_fit_names(&sheet->table);
    (void)fflush(draft.body);
    size_t lines = 0;
    for (const char *at = sheet->body.text; (at = strchr(at, '\n')); at++)
        lines++;
    bool is_cut = request->place.kind == VIEW_TRACE && lines >= request->most;
    sheet->has_more = is_cut && request->most < TRACE_MOST_LINES;
    if (is_cut && !sheet->has_more)
        style_paragraph(&sheet->style, draft.body,
                        "The trace goes on. To see more, zoom in, press e, or use --from.");
    text_lines_close(&sheet->head, draft.head);
    text_lines_close(&sheet->body, draft.body);
    if (request->place.kind == VIEW_SOURCE)
        sheet->start_row = find_hottest_line(&sheet->body);
    if (request->place.last_calls)
        sheet->start_row = MAX(sheet->body.lines.count, 1) - 1;
}

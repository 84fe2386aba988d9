/* The calls in order, thread by thread, indented, with repeats folded. */
#include <sys/param.h>

#include "base/text.h"
#include "report/formats/format.h"
#include "report/formats/trace_folding.h"
#include "report/output/stream.h"
#include "report/text/distinct_names.h"
#include "report/text/units.h"

#define INDENT_STEP 2
#define TIME_WIDTH 8
#define TIME_GAP 2

/* Deeper levels show their number instead, or the output would grow with the depth squared. */
#define WIDEST_INDENT 80

/* Room for all of a line but its indent and its name. */
#define LINE_EXTRA 160

struct trace {
    const struct profile *profile;
    const struct view *view;
    struct line_buffer buffer;
    struct distinct_names names;
    struct folding folding;
    bool timed;
    size_t widest_indent;
    uint64_t lines_left;
    uint32_t base_depth; /* Of the outermost call in focus, or NO_INDEX outside one. */
};

static char *put_spaces(char *at, size_t count)
{
    memset(at, ' ', count);
    return at + count;
}

static char *put_margin(const struct trace *trace, char *at, const struct trace_line *line)
{
    if (trace->timed) {
        bool known = line->ns || (line->kind != LINE_REPEAT &&
                                  !trace->profile->functions.items[line->function].count_only);
        struct figure time = line->kind == LINE_OPEN ? (struct figure){""}
                             : known                 ? units_time(line->ns)
                                                     : (struct figure){UNITS_UNKNOWN};
        size_t length = strlen(time.text);
        at = put_spaces(at, TIME_WIDTH - MIN(length, TIME_WIDTH));
        at = put_spaces(mempcpy(at, time.text, length), TIME_GAP);
    }
    size_t indent = (size_t)line->depth * INDENT_STEP;
    at = put_spaces(at, MIN(indent, trace->widest_indent));
    return indent > trace->widest_indent ? stpcpy(put_decimal(at, line->depth), ": ") : at;
}

static char *put_repeat(char *at, const struct trace_line *line)
{
    at = stpcpy(at, "... ");
    if (line->span > 1)
        at = stpcpy(put_decimal(stpcpy(at, "last "), line->span), " lines, ");
    at = stpcpy(stpcpy(at, units_count(line->repeats).text), " more time");
    return stpcpy(at, units_plural(line->repeats));
}

static char *put_call(struct trace *trace, char *at, size_t column, const char *label,
                      const struct trace_line *line)
{
    static const char *const endings[][2] = {
        [STEP_CALL] = {" {", " (resumed) {"},
        [STEP_RETURN] = {"", " (resumed)"},
        [STEP_SUSPEND] = {" (suspended)", " (resumed, suspended)"},
        [STEP_ABANDON] = {" (unfinished)", " (resumed, unfinished)"},
    };
    const char *ending =
        endings[line->kind == LINE_OPEN ? STEP_CALL : line->left_by][line->resumed];
    const char *opening = line->kind == LINE_CLOSE ? "} " : "";
    size_t room =
        style_room_for_name(&trace->view->style, column + strlen(opening) + strlen(ending));
    if (strlen(label) > room)
        label = distinct_names_fit(&trace->names, label, room);
    return stpcpy(stpcpy(stpcpy(at, opening), label), ending);
}

static void print_lines(struct trace *trace, size_t count)
{
    const struct trace_line *lines = trace->folding.lines.items;
    for (size_t i = 0; i < count && trace->lines_left; i++, trace->lines_left--) {
        const struct trace_line *line = &lines[i];
        const char *label = trace->profile->functions.items[line->function].label;
        /* Shortening can add a few dots for each pair of brackets. */
        char *start = line_buffer_reserve(&trace->buffer,
                                          LINE_EXTRA + trace->widest_indent + 2 * strlen(label));
        char *at = put_margin(trace, start, line);
        at = line->kind == LINE_REPEAT ? put_repeat(at, line)
                                       : put_call(trace, at, (size_t)(at - start), label, line);
        *at++ = '\n';
        line_buffer_commit(&trace->buffer, at);
    }
    folding_take(&trace->folding, count);
    if (ferror(trace->buffer.out))
        trace->lines_left = 0;
}

static void add_event(struct trace *trace, const struct call_event *event)
{
    uint32_t function = trace->profile->arcs.items[event->arc].callee;
    if (trace->base_depth == NO_INDEX) {
        if (!event_enters(event) || !trace->profile->functions.items[function].focused)
            return;
        trace->base_depth = event->depth;
    }
    if (trace->view->depth && event->depth - trace->base_depth >= trace->view->depth)
        return;
    if (event_enters(event)) {
        folding_enter(&trace->folding, function, event);
        return;
    }
    folding_leave(&trace->folding, event);
    if (event->depth == trace->base_depth)
        trace->base_depth = NO_INDEX;
}

static void print_heading(struct trace *trace, const struct profile_thread *thread)
{
    const struct style *style = &trace->view->style;
    AUTO_FREE char *name = text_printable(thread->name);
    line_buffer_flush(&trace->buffer);
    (void)fprintf(trace->buffer.out, "%s# thread %d (%s) of process %d%s\n",
                  style_tone(style, TONE_STRONG), thread->tid, name,
                  trace->profile->processes.items[thread->process].pid,
                  style_tone(style, TONE_PLAIN));
}

static void print_thread(struct trace *trace, struct event_reader *reader, uint32_t thread)
{
    bool headed = false;
    const struct call_event *events;
    events_start(reader, thread);
    for (size_t count; trace->lines_left && (count = events_read(reader, &events));) {
        for (size_t i = 0; i < count; i++)
            add_event(trace, &events[i]);
        if (!headed && trace->folding.lines.count) {
            print_heading(trace, &trace->profile->threads.items[thread]);
            headed = true;
        }
        print_lines(trace, folding_final_lines(&trace->folding));
    }
    print_lines(trace, trace->folding.lines.count);
    trace->folding.items.count = 0;
}

struct error *format_trace(const struct profile *profile, const struct view *view, FILE *out)
{
    TRY(events_require(profile));
    struct trace trace = {
        .profile = profile,
        .view = view,
        .buffer = {.out = out},
        .timed = profile->run.timed,
        .widest_indent = view->style.width ? view->style.width / 2 : WIDEST_INDENT,
        .lines_left = view->top ? view->top : UINT64_MAX,
        .base_depth = NO_INDEX,
    };
    struct event_reader *reader = events_open(profile, view->progress);
    for (uint32_t thread = 0; thread < profile->threads.count && trace.lines_left; thread++)
        if (profile->threads.items[thread].selected)
            print_thread(&trace, reader, thread);
    line_buffer_close(&trace.buffer);
    distinct_names_free(&trace.names);
    folding_free(&trace.folding);
    return events_close(reader);
}

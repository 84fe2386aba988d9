/* The calls in order, thread by thread, indented, with repeats folded. */
#include "report/formats/trace.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/formats/call_filter.h"
#include "report/formats/trace_folding.h"
#include "report/text/units.h"

#define INDENT_STEP 2
#define TIME_WIDTH 8
#define TIME_GAP 2

/* Deeper levels show their number instead, or the output would grow with the depth squared. */
#define WIDEST_INDENT 80

/* Room for all of a line but its indent and its label. */
#define LINE_EXTRA 160
#define MAX_ENDING 48

struct trace {
    const struct profile *profile;
    const struct view *view;
    struct call_filter *filter;
    struct line_buffer buffer;
    struct label_writer labels;
    struct folding folding;
    size_t widest_indent;
    uint64_t lines_left;
};

static char *put_spaces(char *at, size_t count)
{
    memset(at, ' ', count);
    return at + count;
}

static struct figure time_of(const struct trace *trace, const struct trace_line *line)
{
    /* Under --slow most calls have no time, and a mark on each would only be noise. */
    if (line->kind == LINE_OPEN || (!line->ns && !trace->profile->run.timed))
        return (struct figure){""};
    bool known = line->ns ||
                 (line->timed && !trace->profile->functions.items[line->label.function].count_only);
    return known ? units_time(line->ns) : (struct figure){UNITS_UNKNOWN};
}

static char *put_margin(const struct trace *trace, char *at, const struct trace_line *line)
{
    if (profile_times_calls(trace->profile)) {
        struct figure time = time_of(trace, line);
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

static char *put_ending(const struct trace *trace, char *at, const struct trace_line *line)
{
    /* That the callers of the last calls began earlier goes without saying. */
    bool is_obvious = trace->view->last && line->start == EDGE_BEGUN_EARLIER;
    const char *start = is_obvious ? NULL : call_edge_word(line->start),
               *end = call_edge_word(line->end);
    if (start || end) {
        at = stpcpy(stpcpy(at, " ("), start ?: end);
        if (start && end)
            at = stpcpy(stpcpy(at, ", "), end);
        *at++ = ')';
    }
    return line->kind == LINE_OPEN ? stpcpy(at, " {") : at;
}

static void print_line(struct trace *trace, const struct trace_line *line)
{
    char *start = line_buffer_reserve(&trace->buffer, LINE_EXTRA + trace->widest_indent);
    char *at = put_margin(trace, start, line);
    if (line->kind == LINE_REPEAT) {
        at = put_repeat(at, line);
    } else {
        char ending[MAX_ENDING] = "";
        size_t ending_size = (size_t)(put_ending(trace, ending, line) - ending);
        if (line->kind == LINE_CLOSE)
            at = stpcpy(at, "} ");
        size_t room = style_room_for_name(&trace->view->style, (size_t)(at - start) + ending_size);
        const char *label = call_label_text(&trace->labels, &line->label, room);
        size_t length = strlen(label);
        line_buffer_commit(&trace->buffer, at);
        at = line_buffer_reserve(&trace->buffer, length + sizeof ending);
        at = mempcpy(at, label, length);
        memcpy(at, ending, sizeof ending);
        at += ending_size;
    }
    *at++ = '\n';
    line_buffer_commit(&trace->buffer, at);
}

static void print_lines(struct trace *trace, size_t count)
{
    for (size_t i = 0; i < count && trace->lines_left; i++, trace->lines_left--)
        print_line(trace, &trace->folding.lines.items[i]);
    folding_take(&trace->folding, count);
    if (ferror(trace->buffer.out))
        trace->lines_left = 0;
}

static void print_thread(struct trace *trace, uint32_t thread, const char *heading)
{
    const struct call_event *events;
    call_filter_start(trace->filter, thread);
    for (size_t count; trace->lines_left && (count = call_filter_read(trace->filter, &events));) {
        if (heading)
            line_buffer_write(&trace->buffer, heading, strlen(heading));
        heading = NULL;
        for (const struct call_event *event = events; event < events + count; event++)
            if (event_enters(event))
                folding_enter(&trace->folding, trace->profile, event);
            else
                folding_leave(&trace->folding, event);
        print_lines(trace, folding_final_lines(&trace->folding));
    }
    print_lines(trace, trace->folding.lines.count);
    trace->folding.items.count = 0;
}

static struct error *open_trace(const struct profile *profile, const struct view *view, FILE *out,
                                struct trace *trace)
{
    *trace = (struct trace){
        .profile = profile,
        .view = view,
        .buffer = {.out = out},
        .labels = {.profile = profile},
        .widest_indent = view->style.width ? view->style.width / 2 : WIDEST_INDENT,
        .lines_left = view->top ? view->top : UINT64_MAX,
    };
    return call_filter_open(profile, view, CALLS_IN_CONTEXT, &trace->filter);
}

static struct error *close_trace(struct trace *trace)
{
    line_buffer_close(&trace->buffer);
    label_writer_free(&trace->labels);
    folding_free(&trace->folding);
    return call_filter_close(trace->filter);
}

struct error *trace_print_thread(const struct profile *profile, const struct view *view,
                                 uint32_t thread, const char *heading, FILE *out)
{
    struct trace trace;
    TRY(open_trace(profile, view, out, &trace));
    print_thread(&trace, thread, heading);
    return close_trace(&trace);
}

struct error *format_trace(const struct profile *profile, const struct view *view, FILE *out)
{
    struct trace trace;
    TRY(open_trace(profile, view, out, &trace));
    for (uint32_t index = 0; index < profile->threads.count && trace.lines_left; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        if (!thread->selected)
            continue;
        AUTO_FREE char *name = text_printable(thread->name);
        AUTO_FREE char *heading = memory_format("%s# thread %d (%s) of process %d%s\n",
                                                style_tone(&view->style, TONE_STRONG), thread->tid,
                                                name, profile->processes.items[thread->process].pid,
                                                style_tone(&view->style, TONE_PLAIN));
        print_thread(&trace, index, heading);
    }
    return close_trace(&trace);
}

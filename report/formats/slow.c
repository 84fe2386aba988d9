#include "report/formats/slow.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#include "base/text.h"
#include "report/formats/call_label.h"
#include "report/profile/latency.h"
#include "report/sections/sections.h"
#include "report/slow/surprises.h"
#include "report/text/listing.h"
#include "report/text/units.h"

#define MOST_CALLERS 8
#define MOST_SURPRISES 3

/* A part of less than one in this many of the call has no row. */
#define LEAST_SHARE 50

/* The profiler's time in a call is told of from one part in this many. */
#define LEAST_PROFILER_SHARE 200

#define MARGIN "   "
#define WIDEST_INDENT 60U

/* Of a name in a sentence. */
#define NAME_WIDTH 60

struct page {
    const struct profile *profile;
    const struct view *view;
    struct listing listing;
    struct label_writer labels;
    FILE *out;
};

static const char *text_of(struct page *page, const struct call_label *label)
{
    return call_label_text(&page->labels, label,
                           page->view->style.full_names ? SIZE_MAX : NAME_WIDTH);
}

static const char *name_of(struct page *page, uint32_t function)
{
    return text_of(page, &(struct call_label){.function = function});
}

/* With a digit more than tables have, since it is to be compared with a program's own figure. */
static struct figure precise_time(uint64_t ns)
{
    struct figure figure = units_time(ns);
    if (ns >= NS_PER_MS)
        (void)snprintf(figure.text, sizeof figure.text, ns < NS_PER_S ? "%.3f ms" : "%.3f s",
                       (double)ns / (double)(ns < NS_PER_S ? NS_PER_MS : NS_PER_S));
    return figure;
}

const char *slow_call_remark(const struct profile *profile, const struct slow_call *call)
{
    uint32_t function = profile->arcs.items[call->entry.arc].callee;
    return call_edge_word(call_edge_of(&call->exit) ?: call_edge_of(&call->entry))
               ?: profile->functions.items[function].time_is_bound ? "at most"
                                                                   : NULL;
}

static void print_title(struct page *page, size_t rank, const struct slow_call *call)
{
    const struct style *style = &page->view->style;
    struct call_label label =
        call_label_end(call_label_begin(page->profile, &call->entry), &call->exit);
    const char *remark = slow_call_remark(page->profile, call);
    AUTO_FREE char *time = remark ? memory_format("  %s (%s)", precise_time(call->ns).text, remark)
                                  : memory_format("  %s", precise_time(call->ns).text);
    (void)fprintf(page->out, "\n%s%zu. %s%s%s\n", style_tone(style, TONE_STRONG), rank,
                  call_label_text(&page->labels, &label,
                                  style_room_for_name(style, strlen(MARGIN) + 1 + strlen(time))),
                  time, style_tone(style, TONE_PLAIN));
}

static void print_start(const struct page *page, const struct slow_call *call)
{
    const struct profile *profile = page->profile;
    const struct profile_thread *thread = &profile->threads.items[call->thread];
    const struct profile_process *process = &profile->processes.items[thread->process];
    const struct profile_recording *recording = &profile->recordings.items[process->recording];
    uint64_t run_ns = call->entry.run_ns, unix_ns = recording->run.started_unix_ns + run_ns;
    struct tm local = {0};
    char date[64], zone[16];
    localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &local);
    (void)strftime(date, sizeof date, "%F %T", &local);
    (void)strftime(zone, sizeof zone, "%z", &local);
    (void)fprintf(
        page->out, MARGIN "%s  %s%s.%06" PRIu64 " %s, %" PRIu64 ".%06" PRIu64 " s into the run\n",
        call->entry.step == STEP_CALL ? "began  " : "seen at",
        recording->has_run_clock ? "" : "not before ", date, unix_ns % NS_PER_S / NS_PER_US, zone,
        run_ns / NS_PER_S, run_ns % NS_PER_S / NS_PER_US);
    /* The program's own log will have this figure. */
    uint64_t real_ns = call->exit.run_ns - run_ns;
    if (real_ns > call->ns + call->ns / LEAST_PROFILER_SHARE)
        (void)fprintf(page->out, MARGIN "elapsed  %s by the clock, with the profiler's %s\n",
                      precise_time(real_ns).text, units_time(real_ns - call->ns).text);
    AUTO_FREE char *name = text_printable(thread->name);
    (void)fprintf(page->out, MARGIN "thread   %d (%s) of process %d\n", thread->tid, name,
                  process->pid);
}

static void print_callers(struct page *page, const struct breakdown *tree)
{
    size_t count = tree->callers.count, shown = rows_shown(count, MOST_CALLERS);
    size_t width = page->view->style.width ?: SIZE_MAX, column = 0;
    for (size_t i = 0; i < shown + (shown < count); i++) {
        const char *name = i < shown ? text_of(page, &tree->callers.items[count - 1 - i]) : "...";
        const char *before = !i ? MARGIN "callers  " : " < ";
        if (i && column + strlen(before) + text_width(name) > width) {
            (void)fputc('\n', page->out);
            before = MARGIN "         < ";
            column = 0;
        }
        (void)fprintf(page->out, "%s%s", before, name);
        column += strlen(before) + text_width(name);
    }
    if (count)
        (void)fputc('\n', page->out);
}

static void print_valued_calls(struct page *page, const struct breakdown *tree)
{
    array_each(label, &tree->valued)
        (void)fprintf(page->out, MARGIN "%s%s\n",
                      label == tree->valued.items ? "calls    " : "         ",
                      text_of(page, label));
    if (tree->valued_count > tree->valued.count)
        (void)fprintf(page->out, MARGIN "         and %s more with values\n",
                      units_count(tree->valued_count - tree->valued.count).text);
}

static struct figure time_of(const struct part *part)
{
    struct figure time = units_time(part->ns);
    if (!part->is_exact) {
        memmove(time.text + 1, time.text, strlen(time.text) + 1);
        time.text[0] = '~';
    }
    return time;
}

static void add_part(const struct page *page, struct table *table, const struct part *part,
                     uint64_t whole_ns)
{
    table_figure(table, TONE_PLAIN, " ");
    table_figure(table, TONE_PLAIN, time_of(part).text);
    table_figure(table, tone_of_share(part->ns, whole_ns), units_share(part->ns, whole_ns).text);
    table_figure(table, TONE_PLAIN, part->calls ? units_count(part->calls).text : "");
    unsigned indent = MIN(part->depth * (page->view->style.width ? 1 : 2), WIDEST_INDENT);
    if (part->kind == PART_FUNCTION) {
        table_name(table, TONE_PLAIN, indent, page->profile->functions.items[part->function].label,
                   listing_tag(&page->listing, part->function));
        return;
    }
    AUTO_FREE char *state = part_describe_state(part);
    AUTO_FREE char *name = memory_format("[%s]", state);
    table_name(table, part->kind == PART_UNSAMPLED ? TONE_FAINT : TONE_STRONG, indent, name, NULL);
}

static void print_tree(const struct page *page, const struct breakdown *tree)
{
    const struct part *parts = tree->parts.items;
    struct table table = {.style = page->view->style};
    table_headings(&table, " |time|share|calls|where");
    for (uint32_t at = 0; at != NO_INDEX;) {
        bool shown = !at || parts[at].ns > parts->ns / LEAST_SHARE;
        if (shown)
            add_part(page, &table, &parts[at], parts->ns);
        uint32_t next = shown ? parts[at].first_child : NO_INDEX;
        for (; next == NO_INDEX && at != NO_INDEX; at = parts[at].parent)
            next = parts[at].next_sibling;
        at = next;
    }
    table_print(&table, page->out);
}

/* Whether a function is the program's own, and not a library's that it merely went through. */
static bool is_own(const struct profile *profile, uint32_t thread, const struct part *part)
{
    const struct profile_process *process =
        &profile->processes.items[profile->threads.items[thread].process];
    return part->kind == PART_FUNCTION &&
           (part->calls || profile->functions.items[part->function].module == process->executable);
}

/* Follows the parts that hold more than half of the call's time. */
static void print_cause(struct page *page, const struct slow_call *call,
                        const struct breakdown *tree)
{
    const struct part *parts = tree->parts.items, *last = parts, *own = parts;
    while (last->first_child != NO_INDEX && parts[last->first_child].ns > call->ns / 2 &&
           parts[last->first_child].kind != PART_UNSAMPLED) {
        last = &parts[last->first_child];
        own = is_own(page->profile, call->thread, last) ? last : own;
    }
    if (last == parts)
        return;
    AUTO_FREE char *state = last->kind == PART_FUNCTION ? NULL : part_describe_state(last);
    (void)fprintf(page->out, MARGIN "cause    %s, %s%s%s\n", name_of(page, own->function),
                  state ?: "", state ? " for " : "", time_of(state ? last : own).text);
}

static void print_surprise(struct page *page, const struct surprise *surprise)
{
    (void)fprintf(page->out, MARGIN "unusual  %s called ", name_of(page, surprise->caller));
    (void)fprintf(page->out, "%s %s time%s", name_of(page, surprise->callee),
                  units_count(surprise->calls).text, units_plural(surprise->calls));
    if (surprise->caller_calls > 1)
        (void)fprintf(page->out, " in %s calls", units_count(surprise->caller_calls).text);
    (void)fprintf(page->out, ", and %s time%s in its %s other calls\n",
                  units_count(surprise->other_calls).text, units_plural(surprise->other_calls),
                  units_count(surprise->other_caller_calls).text);
}

static void print_comparison(struct page *page, const struct slow_call *call,
                             const struct breakdown *tree)
{
    const struct profile_function *function =
        &page->profile->functions.items[tree->parts.items->function];
    uint64_t usual_ns = slow_usual_ns(function);
    bool has_median = latency_has_percentiles(function);
    uint64_t calls = has_median ? latency_calls(function) : function->calls;
    if (usual_ns == UINT64_MAX || calls < 2)
        return;
    (void)fprintf(page->out, MARGIN "typical  %s, the %s of %s calls\n", units_time(usual_ns).text,
                  has_median ? "median" : "mean", units_count(calls).text);
    AUTO_ARRAY surprise_list surprises = surprises_find(page->profile, tree);
    for (size_t i = 0; i < rows_shown(surprises.count, MOST_SURPRISES); i++)
        print_surprise(page, &surprises.items[i]);
    if (!surprises.count && !tree->overflows && slow_stands_out(call->ns, usual_ns))
        (void)fputs(MARGIN "unusual  only its time; its counted calls are those of a typical one\n",
                    page->out);
}

static void print_account(struct page *page, const struct slow_call *call,
                          const struct breakdown *tree)
{
    print_start(page, call);
    print_callers(page, tree);
    print_valued_calls(page, tree);
    print_cause(page, call, tree);
    print_comparison(page, call, tree);
}

void slow_print_account(const struct profile *profile, const struct view *view,
                        const struct slow_call *call, const struct breakdown *tree, FILE *out)
{
    struct page page = {profile, view, .labels = {.profile = profile}, .out = out};
    print_account(&page, call, tree);
    label_writer_free(&page.labels);
}

static struct error *print_call(struct page *page, struct event_reader *reader, size_t rank,
                                const struct slow_call *call)
{
    CLEANUP(breakdown_free) struct breakdown tree;
    TRY(breakdown_build(page->profile, reader, call, &tree));
    print_title(page, rank, call);
    print_account(page, call, &tree);
    if (tree.has_samples || (page->profile->run.timed && tree.parts.count > 1))
        print_tree(page, &tree);
    if (!tree.has_samples)
        (void)fputs(MARGIN "No sample fell in it.\n", page->out);
    return NULL;
}

static void print_head(const struct profile *profile, const struct style *style,
                       const struct slow_choice *choice, FILE *out)
{
    section_run(profile, style, out);
    section_warnings(profile, style, 0, out);
    style_title(style, "Slow calls", out);
    if (!choice->calls.count) {
        style_paragraph(style, out, "No call was slow enough%s.",
                        profile->run.timed ? "" : "; --format latency shows how long they took");
        return;
    }
    style_paragraph(style, out,
                    "The longest %s of %s %s. A time with ~ is from samples, and one under 2%% of "
                    "its call has no row.",
                    units_count(choice->calls.count).text, units_count(choice->candidates).text,
                    choice->only_outliers ? "that took over twice their function's median, and not "
                                            "by waiting for work; --focus ranks all calls "
                                            "of a function"
                    : profile->run.timed  ? "timed"
                                          : "kept");
}

struct error *format_slow(const struct profile *profile, const struct view *view, FILE *out)
{
    if (!profile_times_calls(profile))
        return error_new("--format slow needs timestamps; record with --slow GLOB=TIME or --times");
    struct slow_choice choice;
    struct error *error = slow_choose(profile, view, view->top ?: SLOW_USUAL_CALLS, &choice);
    struct page page = {profile, view, listing_new(profile), {.profile = profile}, out};
    struct event_reader *reader = events_open(profile, view->progress);
    events_want_values(reader);
    if (!error)
        print_head(profile, &view->style, &choice, out);
    for (size_t i = 0; i < choice.calls.count && !error && !ferror(out); i++)
        error = print_call(&page, reader, i + 1, &choice.calls.items[i]);
    error_keep_first(&error, events_close(reader));
    label_writer_free(&page.labels);
    listing_free(&page.listing);
    slow_choice_free(&choice);
    return error;
}

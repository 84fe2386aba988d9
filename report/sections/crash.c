/* How a process crashed: the signal, the fault, and each thread's stack and last calls. */
#include "report/formats/trace.h"
#include "report/profile/crashes.h"
#include "report/sections/sections.h"
#include "report/text/stack_rows.h"

/* How much of a crash to show. 0 is all. */
struct extent {
    uint32_t processes, threads, frames, last_calls, callers;
};

static const struct extent extents[] = {
    [CRASH_GLANCE] = {.processes = 1, .threads = 1, .frames = 12, .last_calls = 6, .callers = 3},
    [CRASH_IN_REPORT] = {.processes = 10, .threads = 64, .frames = 64, .last_calls = 20},
    [CRASH_WHOLE] = {.last_calls = 20},
};

static void print_cause(const struct profile *profile, const struct crash_record *crash,
                        const struct style *style, FILE *out)
{
    const struct profile_process *process =
        &profile->processes.items[crash_process(profile, crash)];
    const char *program = process->executable == NO_INDEX
                              ? "unknown"
                              : profile->modules.items[process->executable].name;
    const char *reason = crash_reason(profile, crash);
    AUTO_FREE char *fault = crash_describe(crash);
    AUTO_FREE char *sender =
        crash->sender && crash->sender != process->pid && !crash->fault_signal && !reason
            ? memory_format(" from process %d", crash->sender)
            : NULL;
    style_title(style, crash_is_abnormal(crash) ? "Crash" : "End by a signal", out);
    style_paragraph(style, out, "%s%s%s%s%s ended process %d (%s).", fault, sender ?: "",
                    reason ? " (" : "", reason ?: "", reason ? ")" : "", process->pid, program);
}

static void print_stack(const struct listing *listing, const struct crash_record *crash,
                        const struct style *style, uint32_t most, FILE *out)
{
    const struct profile *profile = listing->profile;
    uint32_t recorded = 0;
    for (uint32_t at = crash->frame; at != NO_INDEX; at = profile->frames.items[at].parent)
        recorded++;
    uint32_t shown = (uint32_t)rows_shown(recorded, most);

    struct table table = {.style = *style};
    table_figure(&table, TONE_PLAIN, " ");
    stack_rows_add(profile, listing, &table, crash->frame, shown);
    listing_more(&table, recorded - shown, "(cygreport --format crash)");
    table_print(&table, out);
    if (crash->depth > recorded)
        style_paragraph(style, out,
                        "The stack has %s frames. Rounds of its recursion are left out.",
                        units_count(crash->depth).text);
    if (crash->truncated)
        style_paragraph(style, out, "The stack could not be followed further.");
}

static void print_thread(const struct listing *listing, const struct crash_record *crash,
                         bool is_cause, const struct view *view, FILE *out)
{
    const struct profile *profile = listing->profile;
    const struct profile_thread *thread = &profile->threads.items[crash->thread];
    if (!is_cause)
        (void)fputc('\n', out);
    style_paragraph(&view->style, out, "Thread %d (%s) %s in:", thread->tid, thread->name,
                    is_cause && crash_is_abnormal(crash) ? "crashed" : "was");
    print_stack(listing, crash, &view->style, view->depth, out);

    /* A fault's handler makes many calls, which would push out those that led to the fault. The
     * stack is worth having without any calls, and --format trace says what stands in their way. */
    struct view last_calls = {.style = view->style,
                              .last = view->last,
                              .most_neighbours = view->most_neighbours,
                              .closes_handlers = crash_has_handler(crash)};
    error_free(trace_print_thread(profile, &last_calls, crash->thread, "Its last calls:\n", out));
}

/* Returns how many threads it left out. */
static size_t print_process(const struct listing *listing, const struct crash_record *cause,
                            const struct view *view, FILE *out)
{
    const struct profile *profile = listing->profile;
    print_cause(profile, cause, &view->style, out);
    print_thread(listing, cause, true, view, out);
    size_t threads = 1;
    array_each(crash, &profile->crashes)
        if (crash != cause && crash_process(profile, crash) == crash_process(profile, cause) &&
            profile->threads.items[crash->thread].selected && (threads++ < view->top || !view->top))
            print_thread(listing, crash, false, view, out);
    return threads - rows_shown(threads, view->top);
}

static struct view view_of(const struct extent *extent, const struct style *style)
{
    return (struct view){.style = *style,
                         .top = extent->threads,
                         .depth = extent->frames,
                         .last = extent->last_calls,
                         .most_neighbours = extent->callers};
}

void section_one_crash(const struct profile *profile, const struct crash_record *cause,
                       const struct style *style, FILE *out)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    struct view view = view_of(&extents[CRASH_IN_REPORT], style);
    if (print_process(&listing, cause, &view, out))
        style_paragraph(style, out, "cygreport --format crash has more threads.");
}

size_t section_crashes(const struct profile *profile, const struct view *view,
                       enum crash_detail detail, FILE *out)
{
    const struct extent *extent = &extents[detail];
    bool takes_view = detail == CRASH_WHOLE;
    struct view shown = view_of(extent, &view->style);
    shown.top = takes_view ? view->top : shown.top;
    shown.depth = takes_view ? view->depth : shown.depth;
    shown.last = view->last ?: shown.last;
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    AUTO_ARRAY crash_list causes = crashes_causes(profile);
    size_t processes = 0, threads_left_out = 0;
    array_each(cause, &causes)
        if ((takes_view || crash_is_abnormal(*cause)) &&
            (processes++ < extent->processes || !extent->processes))
            threads_left_out += print_process(&listing, *cause, &shown, out);

    size_t left_out = processes - rows_shown(processes, extent->processes);
    const char *advice = takes_view ? "--top" : "cygreport --format crash";
    if (left_out)
        style_paragraph(&view->style, out, "%s more process%s crashed (%s).",
                        units_count(left_out).text, left_out > 1 ? "es" : "", advice);
    else if (threads_left_out)
        style_paragraph(&view->style, out, "%s more thread%s not shown (%s).",
                        units_count(threads_left_out).text, threads_left_out > 1 ? "s are" : " is",
                        advice);
    return processes;
}

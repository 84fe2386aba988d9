/* The text report, and the formats that are a part of it: flat, graph, threads and crash. */
#include "report/sections/sections.h"

/* Of the tables that come before the flat profile. */
#define LEADING_ROWS 10

static void print_flat(const struct profile *profile, const struct view *view, FILE *out)
{
    style_title(&view->style, "Flat profile", out);
    section_flat(profile, view, out);
}

static void print_graph(const struct profile *profile, const struct view *view, FILE *out)
{
    style_title(&view->style, "Call graph", out);
    style_paragraph(&view->style, out,
                    "Callers are above each function and callees below, with the time and the "
                    "calls between the two. Recursion counts once in a total%s.",
                    profile->time_source == TIME_TIMESTAMPS ? ", at its outermost call" : "");
    section_graph(profile, view, out);
}

struct error *format_run(const struct profile *profile, const struct view *view, FILE *out)
{
    const struct style *style = &view->style;
    section_overview(profile, style, out);
    section_advice(profile, style, out);
    section_crashes(profile, view, CRASH_IN_REPORT, out);
    if (profile->threads.count > 1)
        section_threads(profile, style, LEADING_ROWS, out);
    section_waits(profile, style, LEADING_ROWS, out);
    section_locks(profile, style, LEADING_ROWS, out);
    section_heap(profile, style, LEADING_ROWS, out);
    return NULL;
}

struct error *format_text(const struct profile *profile, const struct view *view, FILE *out)
{
    TRY(format_run(profile, view, out));
    print_flat(profile, view, out);
    print_graph(profile, view, out);
    section_unprobed(profile, &view->style, view->top, out);
    return NULL;
}

struct error *format_flat(const struct profile *profile, const struct view *view, FILE *out)
{
    section_overview(profile, &view->style, out);
    print_flat(profile, view, out);
    return NULL;
}

struct error *format_graph(const struct profile *profile, const struct view *view, FILE *out)
{
    section_overview(profile, &view->style, out);
    print_graph(profile, view, out);
    return NULL;
}

struct error *format_crash(const struct profile *profile, const struct view *view, FILE *out)
{
    array_each(recording, &profile->recordings)
        if (!recording->has_run_clock && !profile->crashes.count)
            return error_new("%s has format version 1, which does not say how a process crashed; "
                             "record it again to use --format crash",
                             recording->path);
    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    if (!section_crashes(profile, view, CRASH_WHOLE, out))
        style_paragraph(&view->style, out, "The recording shows no process that a signal ended.");
    return NULL;
}

struct error *format_threads(const struct profile *profile, const struct view *view, FILE *out)
{
    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    section_threads(profile, &view->style, view->top, out);
    section_waits(profile, &view->style, view->top, out);
    section_locks(profile, &view->style, view->top, out);
    return NULL;
}

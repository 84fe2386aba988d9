/* The head of a report: what ran, what the figures mean, and why they may be incomplete. */
#include "report/sections/sections.h"

#include "base/text.h"
#include "report/profile/crashes.h"
#include "report/text/units.h"

#define COMMAND_WIDTH 200
#define FEW_SAMPLES 100

static char *describe_end(const struct profile *profile)
{
    const struct run_record *run = &profile->run;
    struct figure wall = units_time(run->wall_ns);
    if (profile->recordings.count > 1)
        return memory_format("%s recordings, %s together",
                             units_count(profile->recordings.count).text, wall.text);
    const struct crash_record *crash = crashes_of_program(profile);
    if (run->has_exit_status && run->signal) {
        AUTO_FREE char *cause =
            crash_describe(crash ?: &(struct crash_record){.signal = run->signal});
        return memory_format("Exit status %d (%s) after %s", run->exit_status, cause, wall.text);
    }
    if (run->has_exit_status)
        return memory_format("Exit status %d after %s", run->exit_status, wall.text);
    return memory_format("Recorded for %s", wall.text);
}

static char *describe_count(bool measured, uint64_t count, const char *noun)
{
    if (!measured)
        return memory_format("no %ss recorded", noun);
    return memory_format("%s %s%s", units_count(count).text, noun, units_plural(count));
}

void section_run(const struct profile *profile, const struct style *style, FILE *out)
{
    AUTO_FREE char *command = text_printable(profile->run.command);
    AUTO_FREE char *title =
        memory_format("Profile of %s", *command ? command : "an unknown program");
    AUTO_FREE char *shortened = text_shorten(title, style->width ? style->width : COMMAND_WIDTH);
    (void)fprintf(out, "%s%s%s\n", style_tone(style, TONE_STRONG), shortened,
                  style_tone(style, TONE_PLAIN));

    size_t threads = 0, processes = 0;
    array_each(thread, &profile->threads)
        threads += thread->selected;
    array_each(process, &profile->processes)
        processes += process->selected;
    AUTO_FREE char *end = describe_end(profile);
    AUTO_FREE char *calls = describe_count(profile->run.probed, profile->calls, "call");
    AUTO_FREE char *samples = describe_count(profile->sampled, profile->sample_count, "sample");
    AUTO_FREE char *where =
        threads < profile->threads.count
            ? memory_format(", in %zu of %zu threads", threads, profile->threads.count)
        : processes > 1 ? memory_format(", in %zu process images", processes)
        : threads > 1   ? memory_format(", in %zu threads", threads)
                        : memory_string("");
    style_paragraph(style, out, "%s: %s, %s%s.", end, calls, samples, where);
}

static bool is_among(const text_list *texts, const char *wanted)
{
    array_each(text, texts)
        if (*text == wanted)
            return true;
    return false;
}

void section_warnings(const struct profile *profile, const struct style *style, uint32_t top,
                      FILE *out)
{
    array_each(recording, &profile->recordings)
        if (recording->partial)
            style_paragraph(style, out, "This profile is partial: %s.", recording->partial);
    /* Without probes there are no counts, but the heap's figures come from events too. */
    if (profile->run.lost_events && !profile->run.probed)
        style_paragraph(style, out, "%s events were lost, so figures may be too low.",
                        units_count(profile->run.lost_events).text);
    size_t told = 0;
    array_each(reason, &profile->incomplete_because)
        if (!top || told++ < top)
            style_paragraph(style, out, "Counts are incomplete. %s", *reason);
    array_each(note, &profile->notes)
        if (!is_among(&profile->incomplete_because, *note) && (!top || told++ < top))
            style_paragraph(style, out, "Note: %s", *note);
    if (told > top)
        style_paragraph(style, out, "The report has %zu more notes.", told - top);
}

/* Where a run that was made with --times has less than it asked for. */
static void tell_of_missing_timestamps(const struct profile *profile, const struct style *style,
                                       FILE *out)
{
    bool count_only = false, cut = false, bounded = false;
    array_each(function, &profile->functions) {
        count_only |= function->count_only && function->seen;
        bounded |= function->time_is_bound && function->seen;
    }
    array_each(recording, &profile->recordings)
        cut |= recording->cut;
    if (profile->time_source == TIME_SAMPLES)
        style_paragraph(style, out, "--times gave way to samples: %s.",
                        count_only ? "Go's calls cannot be timed" : "no call was timed");
    else if (count_only)
        style_paragraph(style, out, "Go's calls cannot be timed, so their times are unknown.%s",
                        profile->sampled ? " --weight samples shows them." : "");
    if (bounded)
        style_paragraph(
            style, out,
            "Where an exit has no probe, a function's times may include some of its caller's.");
    if (cut && profile->time_source == TIME_TIMESTAMPS)
        style_paragraph(style, out,
                        "Calls that had not returned are timed only as far as the "
                        "recording goes, and are in no min or max.");
}

static void tell_of_waiting(const struct profile *profile, const struct style *style, FILE *out)
{
    uint64_t threads = 0, ns = 0;
    array_each(thread, &profile->threads)
        threads += thread->only_waits;
    array_each(function, &profile->functions)
        ns += function->waiting_self_ns;
    if (ns)
        style_paragraph(style, out,
                        "%s thread%s only waited, for %s. That time is in the figures, but puts no "
                        "function ahead unless --sort is given.",
                        units_count(threads).text, units_plural(threads), units_time(ns).text);
}

void section_method(const struct profile *profile, const struct style *style, FILE *out)
{
    if (profile->run.timed)
        tell_of_missing_timestamps(profile, style, out);
    const struct run_record *run = &profile->run;
    if (profile->time_source == TIME_TIMESTAMPS)
        style_paragraph(style, out,
                        "Times are wall time from timestamps, less the probes' own %.1f ns an "
                        "event. Self time includes callees that have no probe.",
                        (double)run->probe_cost_ps / 1000);
    else if (profile->total_ns)
        style_paragraph(
            style, out, "Times are %s time from samples at %u Hz: %s in all.%s",
            run->wall ? "wall" : "CPU", run->sample_hz, units_time(profile->total_ns).text,
            profile->sample_count < FEW_SAMPLES ? " So few samples give only a rough idea." : "");
    else if (profile->sampled)
        style_paragraph(style, out, "No sample fell in the program, so times are unknown.%s",
                        run->probed && !run->timed ? " --times measures even short runs." : "");
    tell_of_waiting(profile, style, out);
    if (profile->overhead_ns)
        style_paragraph(style, out,
                        "Profiler overhead: %s %swaiting for cyglaunch, left out of %s.",
                        units_time(profile->overhead_ns).text, run->probed ? "in probes and " : "",
                        run->stamped ? "the times from samples" : "all figures");
    if (profile->truncated_samples)
        style_paragraph(style, out, "%s of the stacks (%s) end before their thread's root.",
                        units_share(profile->truncated_samples, profile->sample_count).text,
                        units_count(profile->truncated_samples).text);
}

void section_overview(const struct profile *profile, const struct style *style, FILE *out)
{
    section_run(profile, style, out);
    section_warnings(profile, style, 0, out);
    section_method(profile, style, out);
    section_probes(profile, style, out);
    if (profile->run.probed)
        style_paragraph(style, out,
                        "A call that the compiler inlined is not a call, unless "
                        "-finstrument-functions reports it. \"" UNITS_UNKNOWN
                        "\" means not measured.");
}

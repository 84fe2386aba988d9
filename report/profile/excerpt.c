#include "report/profile/excerpt.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/profile/focus.h"
#include "report/profile/timed_samples.h"
#include "report/text/units.h"

void excerpt_begin(struct profile *profile, const struct profile_filter *filter)
{
    profile->has_window = filter->window.from_ns || filter->window.to_ns;
    profile->has_inside = filter->inside.count;
    profile->window =
        (struct time_span){filter->window.from_ns, filter->window.to_ns ?: UINT64_MAX};
    profile->reach = profile->checkpoints = profile->heap_reach = profile->window;
}

bool excerpt_takes_checkpoint(struct profile *profile, struct time_span span)
{
    if (!profile->has_window)
        return true;
    if (span.to_ns <= profile->window.from_ns || span.from_ns >= profile->window.to_ns)
        return false;
    time_span_widen(&profile->checkpoints, span);
    return true;
}

bool excerpt_is_in_order(const struct profile *profile)
{
    const struct run_record *run = &array_last(&profile->recordings)->run;
    return !run->counts_only && run->whole_from_ns <= profile->window.from_ns;
}

static void add_caveat(struct merge *merge, char *text)
{
    size_t notes = merge->profile->notes.count;
    merge_note(merge, text);
    if (merge->profile->notes.count > notes)
        array_push(&merge->profile->caveats, merge_text(merge, text));
    free(text);
}

static void tell_of_kept_order(struct merge *merge, const struct run_record *run)
{
    AUTO_FREE char *tail =
        memory_format("for each thread's last %s", units_time(run->keep_last_ns).text);
    add_caveat(merge, memory_format("The order of calls was kept only %s%s%s. Traces, and call "
                                    "paths by calls or by timestamps, cover only that.",
                                    run->stamped ? "inside slow calls" : "",
                                    run->stamped && run->keep_last_ns ? " and " : "",
                                    run->keep_last_ns ? tail : ""));
}

/* --inside counts calls from the events, where each must lie under a call of a chosen function. */
static void mark_incomplete(struct merge *merge, const char *why)
{
    struct profile_recording *recording = array_last(&merge->profile->recordings);
    merge_reason(merge, why);
    recording->incomplete_because = recording->incomplete_because ?: merge_text(merge, why);
    recording->counts = COUNTS_INCOMPLETE;
}

/* Marks the functions that match. Returns whether there are any. */
static bool choose_functions(struct profile *profile, const char *glob)
{
    AUTO_ARRAY function_list found = focus_find(profile, glob);
    array_each(function, &found)
        (*function)->chosen = true;
    return found.count;
}

/* Marks the locations that lie in an inlined function that matches. Returns whether there are any.
 */
static bool choose_inlined(const struct merge *merge, const char *glob, bool *locations)
{
    const struct profile *profile = merge->profile;
    struct glob_word word = glob_word_of(glob);
    bool any = false;
    for (size_t i = 0; i < profile->locations.count; i++) {
        struct line_run levels = merge_lines_of(merge, &profile->locations.items[i]);
        for (uint32_t at = levels.first; at < levels.first + levels.count; at++) {
            struct function_names names = {.symbol = profile->lines.items[at].inlined_symbol};
            if (function_names_may_match(&names, &word) && function_names_match(&names, glob))
                any = locations[i] = true;
        }
    }
    return any;
}

struct error *excerpt_prepare(struct merge *merge, const struct profile_filter *filter)
{
    struct profile *profile = merge->profile;
    struct profile_recording *recording = array_last(&profile->recordings);
    if (profile->has_window && !recording->has_run_clock)
        return error_new("%s has format version 1, which does not say when calls and samples "
                         "happened; record it again to use --from and --to",
                         recording->path);
    if (profile->has_inside && recording->run.counts_only)
        return error_new("--inside needs the order of calls, and %s has none; record without "
                         "--counts",
                         recording->path);
    array_each(glob, &filter->inside)
        choose_functions(profile, *glob);
    bool has_probe = false;
    array_each(function, &profile->functions)
        has_probe |= function->chosen && function->has_calls && !function->count_only;
    if (recording->run.counts_only || !recording->run.probed)
        return NULL;
    if (profile->has_inside && !has_probe && !filter->is_base)
        mark_incomplete(merge, "No function that --inside names has probes at its entry and exits, "
                               "so the calls under it are not counted.");
    if (excerpt_is_in_order(profile))
        return NULL;
    tell_of_kept_order(merge, &recording->run);
    if (profile->has_inside)
        mark_incomplete(merge, "--inside counts only the calls whose order was kept.");
    return NULL;
}

static void add_sample(void *merge, const struct timed_sample *sample)
{
    if (sample->count || sample->summed_ns)
        merge_sample(merge, &(struct sample_record){sample->thread, sample->frame, sample->count,
                                                    sample->summed_ns, sample->truncated,
                                                    sample->waits_in});
}

struct error *excerpt_add_samples(struct merge *merge)
{
    const struct profile *profile = merge->profile;
    return timed_samples_visit(profile, array_last(&profile->recordings), profile->window,
                               add_sample, merge);
}

static void keep_sites(heap_site_list *sites, struct heap_figures *total,
                       const struct profile_frame *frames)
{
    size_t kept = 0;
    *total = (struct heap_figures){0};
    array_each(site, sites)
        if (site->frame != NO_INDEX && frames[site->frame].inside) {
            heap_figures_add(total, &site->figures);
            sites->items[kept++] = *site;
        }
    sites->count = kept;
}

static void keep_stacks_inside(struct profile *profile, const bool *chosen_locations)
{
    struct profile_frame *frames = profile->frames.items;
    array_each(frame, &profile->frames)
        frame->inside = profile->functions.items[frame->function].chosen ||
                        chosen_locations[frame->location] ||
                        (frame->parent != NO_INDEX && frames[frame->parent].inside);
    size_t kept = 0;
    array_each(sample, &profile->samples)
        if (frames[sample->frame].inside)
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;

    keep_sites(&profile->heap_sites, &profile->heap, frames);
    array_each(kind, &profile->kinds)
        keep_sites(&kind->sites, &kind->total, frames);
    kept = 0;
    array_each(step, &profile->heap_steps)
        if (step->frame != NO_INDEX && frames[step->frame].inside)
            profile->heap_steps.items[kept++] = *step;
    profile->heap_steps.count = kept;
}

static struct error *finish_inside(struct merge *merge, const struct profile_filter *filter)
{
    struct profile *profile = merge->profile;
    AUTO_FREE char *names = NULL;
    AUTO_FREE bool *locations = memory_alloc(profile->locations.count, sizeof *locations);
    array_each(glob, &filter->inside) {
        /* Calls cannot be told to be inside inlined code, so that is only the last resort. */
        if (!choose_functions(profile, *glob) && !choose_inlined(merge, *glob, locations) &&
            !filter->is_base)
            return error_new("--inside: no function that ran matches '%s'", *glob);
        AUTO_FREE char *earlier = names;
        names = memory_format("%s%s'%s'", earlier ?: "", earlier ? " or " : "", *glob);
    }
    keep_stacks_inside(profile, locations);
    add_caveat(merge, memory_format("This covers only what happened inside %s.", names));
    return NULL;
}

/* To the microsecond, since the edges of a window may be that close. Bounds are rounded outwards.
 */
static struct figure seconds(uint64_t ns, bool rounds_up)
{
    struct figure figure;
    uint64_t us = ns / NS_PER_US + (rounds_up && ns % NS_PER_US);
    (void)snprintf(figure.text, sizeof figure.text, "%.6f s", (double)us / 1e6);
    return figure;
}

bool excerpt_window_is_exact(const struct profile *profile)
{
    bool exact = !profile->sums_by_checkpoint;
    array_each(recording, &profile->recordings)
        exact &= recording->run.timed || !recording->run.probed;
    return exact;
}

static struct error *finish_window(struct merge *merge, const struct profile_filter *filter)
{
    struct profile *profile = merge->profile;
    uint64_t end_ns = 0;
    array_each(recording, &profile->recordings)
        end_ns = MAX(end_ns, recording->run.wall_ns);
    struct time_span window = profile->window, *reach = &profile->reach;
    if (window.from_ns >= end_ns && !filter->is_base)
        return error_new("--from %s is past the end of the run, which lasted %s",
                         units_time(window.from_ns).text, units_time(end_ns).text);
    if (profile->sums_by_checkpoint)
        time_span_widen(reach, profile->checkpoints);
    reach->to_ns = MIN(reach->to_ns, end_ns);
    AUTO_FREE char *bounds = memory_format(
        " Its edges are only bounds, since %s: what is counted may lie anywhere from %s to %s.",
        profile->sums_by_checkpoint ? "the recording has only sums for each second there"
                                    : "calls have no timestamps",
        seconds(reach->from_ns, false).text, seconds(reach->to_ns, true).text);
    add_caveat(merge, memory_format("This covers only the part of the run from %s to %s.%s",
                                    seconds(window.from_ns, false).text,
                                    seconds(MIN(window.to_ns, end_ns), false).text,
                                    excerpt_window_is_exact(profile) ? "" : bounds));
    if (profile->has_heap)
        add_caveat(merge, memory_format(
                              "The heap's figures are of the blocks that were allocated in this "
                              "part, and maybe of others from %s to %s. %s",
                              seconds(profile->heap_reach.from_ns, false).text,
                              seconds(MIN(profile->heap_reach.to_ns, end_ns), true).text,
                              profile->has_live
                                  ? "They are live if they still were at the recording's end."
                                  : "Which are still live is known only once a recording ends."));
    else if (merge->lacks_heap_slices)
        add_caveat(merge, memory_string("The recording does not say when blocks were allocated."));
    return NULL;
}

struct error *excerpt_finish(struct merge *merge, const struct profile_filter *filter)
{
    if (merge->profile->has_window)
        TRY(finish_window(merge, filter));
    return merge->profile->has_inside ? finish_inside(merge, filter) : NULL;
}

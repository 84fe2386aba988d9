#include "report/profile/profile.h"

#include <sys/param.h>

#include "base/pool.h"
#include "report/profile/excerpt.h"
#include "report/profile/focus.h"
#include "report/profile/heap_load.h"
#include "report/profile/heap_place.h"
#include "report/profile/inlining.h"
#include "report/profile/late_names.h"
#include "report/profile/load.h"
#include "report/profile/totals.h"

static const char *time_kind(enum time_source source, bool wall)
{
    if (source == TIME_SAMPLES)
        return wall ? "samples of wall time" : "samples of CPU time";
    return source == TIME_TIMESTAMPS ? "timestamps" : NULL;
}

static const char *run_time_kind(const struct run_record *run)
{
    return time_kind(run->timed       ? TIME_TIMESTAMPS
                     : run->sample_hz ? TIME_SAMPLES
                                      : TIME_NONE,
                     run->wall);
}

const char *profile_time_kind(const struct profile *profile)
{
    return time_kind(profile->time_source, profile->run.wall);
}

static struct error *combine_runs(struct merge *merge)
{
    struct profile *profile = merge->profile;
    struct run_record *all = &profile->run;
    const struct profile_recording *timed = NULL;
    *all = profile->recordings.items[0].run;
    all->wall_ns = all->lost_events = 0;
    all->has_exit_status &= profile->recordings.count == 1;
    array_each(recording, &profile->recordings) {
        const struct run_record *run = &recording->run;
        const char *kind = run_time_kind(run);
        if (kind && timed && strcmp(kind, run_time_kind(&timed->run)) != 0)
            return error_new("cannot merge %s, which has %s, with %s, which has %s", timed->path,
                             run_time_kind(&timed->run), recording->path, kind);
        if (run->probed != all->probed || run->heap != all->heap ||
            !kind != !run_time_kind(&profile->recordings.items[0].run))
            merge_note(merge, NOTE_DIFFERENT_OPTIONS);
        if (kind && !timed) {
            timed = recording;
            all->timed = run->timed;
            all->wall = run->wall;
        }
        if (!all->sample_hz)
            all->sample_hz = run->sample_hz;
        all->wall_ns += run->wall_ns;
        all->lost_events += run->lost_events;
        all->probed |= run->probed;
        all->counts_only |= run->counts_only;
        all->heap |= run->heap;
        all->stamped |= run->stamped;
        all->allocator_found |= run->allocator_found;
        profile->partial |= recording->partial != NULL;
        profile->counts = MAX(profile->counts, recording->counts);
    }
    array_each(recording, &profile->recordings)
        if (all->probed && recording->counts == COUNTS_NONE) {
            profile->counts = COUNTS_INCOMPLETE;
            merge_reason(merge, "Some of the recordings have only samples.");
        }
    profile->sampled = all->sample_hz != 0;
    profile->time_source = all->timed ? TIME_TIMESTAMPS : timed ? TIME_SAMPLES : TIME_NONE;
    heap_load_judge(merge);
    return NULL;
}

static struct error *apply_filter(struct profile *profile, const struct profile_filter *filter)
{
    if (filter->tid && profile_busiest_process(profile) == NO_INDEX)
        return error_new("no thread %d was recorded%s; the text report lists the threads",
                         filter->tid, filter->pid ? " in that process" : "");
    if (filter->pid && profile_busiest_process(profile) == NO_INDEX)
        return error_new("no process %d was recorded; the text report lists the processes",
                         filter->pid);
    return focus_apply(&filter->focus, profile);
}

struct error *profile_load(const char *const *paths, size_t path_count,
                           const struct profile_filter *filter, struct profile **out)
{
    struct profile *profile = NEW(struct profile);
    profile->strings = pool_new();
    excerpt_begin(profile, filter);
    profile->symbols = filter->symbols;
    profile->has_inlined_frames = filter->inlined_frames;
    struct merge merge = {.profile = profile};
    struct recording_reader reader = {0};
    struct error *error = path_count ? NULL : error_new("no recording was named");
    for (size_t i = 0; i < path_count && !error; i++)
        error = load_recording(&merge, &reader, paths[i], filter);
    if (!error)
        error = combine_runs(&merge) ?: excerpt_finish(&merge, filter);
    recording_reader_free(&reader);
    struct error *symbols_error = late_names_end(&merge);
    if (error)
        error_free(symbols_error);
    error = error ?: symbols_error;
    if (!error && filter->inlined_frames)
        inlining_add_frames(&merge);
    merge_finish(&merge);
    if (!error) {
        profile_compute_totals(profile);
        heap_place_find_wrappers(profile);
        error = apply_filter(profile, filter);
    }
    if (error)
        profile_free(profile);
    *out = error ? NULL : profile;
    return error;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    array_each(recording, &profile->recordings) {
        array_free(&recording->arcs);
        array_free(&recording->frames);
        array_free(&recording->sample_chunks);
        array_free(&recording->signatures);
        array_free(&recording->fetches);
    }
    array_each(function, &profile->functions)
        durations_free(&function->durations);
    array_each(module, &profile->modules)
        array_free(&module->probed);
    array_each(process, &profile->processes)
        array_free(&process->mappings);
    array_each(thread, &profile->threads)
        array_free(&thread->event_chunks);
    array_free(&profile->recordings);
    array_free(&profile->modules);
    array_free(&profile->functions);
    array_free(&profile->arcs);
    array_free(&profile->edges);
    array_free(&profile->locations);
    array_free(&profile->lines);
    array_free(&profile->frames);
    array_free(&profile->samples);
    array_free(&profile->processes);
    array_free(&profile->threads);
    array_free(&profile->heap_sites);
    array_free(&profile->heap_steps);
    array_each(kind, &profile->kinds)
        array_free(&kind->sites);
    array_free(&profile->kinds);
    array_free(&profile->crashes);
    array_free(&profile->lock_waits);
    array_free(&profile->notes);
    array_free(&profile->caveats);
    array_free(&profile->incomplete_because);
    pool_free(profile->strings);
    free(profile);
}

uint32_t profile_busiest_process(const struct profile *profile)
{
    const struct profile_process *best = NULL;
    array_each(process, &profile->processes)
        if (process->selected &&
            (!best || process->calls > best->calls ||
             (process->calls == best->calls && process->samples > best->samples)))
            best = process;
    return best ? (uint32_t)(best - profile->processes.items) : NO_INDEX;
}

uint64_t profile_process_address(const struct profile_process *process, uint32_t module,
                                 link_addr address)
{
    if (module != process->executable)
        array_each(mapping, &process->mappings)
            if (mapping->module == module)
                return address + mapping->bias;
    return address;
}

bool profile_function_matches(const struct profile_function *function, const char *glob)
{
    struct function_names names = {function->symbol, function->aliases, function->alias_count};
    return function->symbol
               ? function_names_match(&names, glob)
               : glob_matches(glob, function->name) || title_is_printed_as(function->name, glob);
}

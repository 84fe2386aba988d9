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
    bool lacks_id = !filter->is_base && profile_busiest_process(profile) == NO_INDEX;
    if (filter->tid && lacks_id)
        return error_new("no thread %d was recorded%s; the text report lists the threads",
                         filter->tid, filter->pid ? " in that process" : "");
    if (filter->pid && lacks_id)
        return error_new("no process %d was recorded; the text report lists the processes",
                         filter->pid);
    if (filter->probe_lists)
        profile->probe_focus = filter->focus;
    return focus_apply(filter->probe_lists ? &(text_list){0} : &filter->focus, profile);
}

struct profile_loader {
    const struct profile_filter *filter;
    struct merge merge;
    struct recording_reader reader;
    struct load *last; /* The recordings before it are finished. */
};

struct error *profile_loader_open(const char *const *paths, size_t path_count,
                                  const struct profile_filter *filter, struct profile_loader **out)
{
    struct profile *profile = NEW(struct profile);
    profile->strings = pool_new();
    excerpt_begin(profile, filter);
    profile->symbols = filter->symbols;
    struct profile_loader *loader = *out = NEW(struct profile_loader);
    *loader = (struct profile_loader){.filter = filter, .merge = {.profile = profile}};
    for (size_t i = 0; i < path_count; i++) {
        if (loader->last)
            TRY(load_finish(loader->last, &loader->merge));
        load_free(loader->last);
        TRY(load_begin(&loader->merge, &loader->reader, paths[i], filter, &loader->last));
    }
    return path_count ? NULL : error_new("no recording was named");
}

bool profile_loader_may_grow(const struct profile_loader *loader)
{
    return load_may_grow(loader->last);
}

struct error *profile_loader_read_more(struct profile_loader *loader, bool *grew)
{
    return load_read_more(loader->last, grew);
}

void profile_loader_free(struct profile_loader *loader)
{
    if (!loader)
        return;
    load_free(loader->last);
    recording_reader_free(&loader->reader);
    late_names_close(&loader->merge);
    if (loader->merge.profile)
        merge_finish(&loader->merge);
    profile_free(loader->merge.profile);
    free(loader);
}

/* `merge` is the loader's own, or a copy. */
static struct error *finish_recordings(struct profile_loader *loader, struct merge *merge)
{
    TRY(load_finish(loader->last, merge));
    TRY(combine_runs(merge));
    TRY(late_names_add_lines(merge));
    return excerpt_finish(merge, loader->filter);
}

static struct profile *take_profile(struct merge *merge, bool inlined_frames)
{
    merge->profile->has_inlined_frames = inlined_frames;
    if (inlined_frames)
        inlining_add_frames(merge);
    merge_finish(merge);
    profile_compute_totals(merge->profile);
    heap_place_find_wrappers(merge->profile);
    return TAKE(merge->profile);
}

struct error *profile_loader_take(struct profile_loader *loader, struct profile **out,
                                  struct profile **not_inlined)
{
    *out = *not_inlined = NULL;
    struct merge merge = merge_copy(&loader->merge);
    struct error *error = finish_recordings(loader, &merge);
    loader->merge.late_modules = merge.late_modules; /* It may have opened more files. */
    if (error) {
        merge_finish(&merge);
        profile_free(merge.profile);
        return error;
    }
    struct merge second = merge_copy(&merge);
    *out = take_profile(&second, loader->filter->inlined_frames);
    *not_inlined = take_profile(&merge, false);
    return apply_filter(*out, loader->filter);
}

struct error *profile_load(const char *const *paths, size_t path_count,
                           const struct profile_filter *filter, struct profile **out)
{
    struct profile_loader *loader;
    struct error *error = profile_loader_open(paths, path_count, filter, &loader)
                              ?: finish_recordings(loader, &loader->merge);
    *out = error ? NULL : take_profile(&loader->merge, filter->inlined_frames);
    profile_loader_free(loader);
    error = error ?: apply_filter(*out, filter);
    if (error)
        profile_free(TAKE(*out));
    return error;
}

/* All the arrays that a profile owns: its tables, and those within their entries. */
#define EACH_TABLE(profile, DO)                                                                    \
    DO(&(profile)->recordings);                                                                    \
    DO(&(profile)->modules);                                                                       \
    DO(&(profile)->functions);                                                                     \
    DO(&(profile)->arcs);                                                                          \
    DO(&(profile)->edges);                                                                         \
    DO(&(profile)->locations);                                                                     \
    DO(&(profile)->lines);                                                                         \
    DO(&(profile)->frames);                                                                        \
    DO(&(profile)->samples);                                                                       \
    DO(&(profile)->processes);                                                                     \
    DO(&(profile)->threads);                                                                       \
    DO(&(profile)->heap_sites);                                                                    \
    DO(&(profile)->heap_steps);                                                                    \
    DO(&(profile)->kinds);                                                                         \
    DO(&(profile)->crashes);                                                                       \
    DO(&(profile)->lock_waits);                                                                    \
    DO(&(profile)->notes);                                                                         \
    DO(&(profile)->caveats);                                                                       \
    DO(&(profile)->incomplete_because)

#define EACH_INNER_ARRAY(profile, DO)                                                              \
    array_each(recording, &(profile)->recordings) {                                                \
        DO(&recording->arcs);                                                                      \
        DO(&recording->frames);                                                                    \
        DO(&recording->sample_chunks);                                                             \
        DO(&recording->signatures);                                                                \
        DO(&recording->fetches);                                                                   \
    }                                                                                              \
    array_each(module, &(profile)->modules)                                                        \
        DO(&module->probed);                                                                       \
    array_each(process, &(profile)->processes)                                                     \
        DO(&process->mappings);                                                                    \
    array_each(kind, &(profile)->kinds)                                                            \
        DO(&kind->sites);                                                                          \
    array_each(thread, &(profile)->threads)                                                        \
    DO(&thread->event_chunks)

struct profile *profile_copy(const struct profile *profile)
{
    struct profile *copy = NEW(struct profile);
    *copy = *profile;
    copy->strings = pool_new();
    EACH_TABLE(copy, array_unshare);
    EACH_INNER_ARRAY(copy, array_unshare);
    array_each(function, &copy->functions) {
        struct durations shared = function->durations;
        function->durations = (struct durations){0};
        durations_merge(&function->durations, &shared, 1);
    }
    return copy;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    array_each(function, &profile->functions)
        durations_free(&function->durations);
    EACH_INNER_ARRAY(profile, array_free);
    EACH_TABLE(profile, array_free);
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

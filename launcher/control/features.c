#include "launcher/control/features.h"

#include <sys/param.h>

#include "launcher/features/crash/crash_watch.h"
#include "launcher/features/heap/heap_profiler.h"
#include "launcher/features/sampling/sampler.h"
#include "launcher/features/text_logs/log_switch.h"
#include "launcher/features/values/value_recorder.h"

static void add_watches(void *context, const struct module *module, watch_array *watches)
{
    const struct features *features = context;
    FEATURES_CALL(features, add_watches, module, watches);
}

static void module_planned(void *context, const struct module *module)
{
    const struct features *features = context;
    FEATURES_CALL(features, module_planned, module);
}

struct error *features_check_options(const struct options *options)
{
    CLEANUP(named_allocators_free) named_allocator_list named = {0};
    return named_allocators_read(options->allocators.items, options->allocators.count, &named);
}

void features_start(struct features *features, const struct options *options, struct replay *replay,
                    struct text_logs *text_logs, struct run_record *run)
{
    struct modules *modules = replay->modules;
    struct recording_writer *writer = replay->writer;
    modules->watch_source = (struct watch_source){add_watches, module_planned, features};
    struct frame_writer frames = {modules, writer, &features->lines};

    if (!options->scope.counts_only)
        array_push(&features->list, log_switch_create(modules, text_logs));
    array_push(&features->list, crash_watch_create(frames));
    if (options->scope.values.count)
        array_push(&features->list, value_recorder_create(modules));
    if (options->heap)
        array_push(&features->list,
                   heap_profiler_create(frames, replay, run, options->allocators.items,
                                        options->allocators.count));
    run->sample_hz = options->sample_hz;
    run->wall = options->wall;
    array_push(&features->list, sampler_create(frames, replay, options->sample_hz, options->wall,
                                               &features->sample_count));
}

uint64_t features_tick(const struct features *features, uint64_t now_ns)
{
    uint64_t due = UINT64_MAX;
    array_each(feature, &features->list) {
        uint64_t next =
            feature->calls->tick ? feature->calls->tick(feature->state, now_ns) : UINT64_MAX;
        due = MIN(due, next);
    }
    return due;
}

/* A module may still be planned while a feature writes its last frames, so each leaves the list as
 * it finishes. */
void features_finish(struct features *features, struct modules *modules,
                     struct recording_writer *writer)
{
    while (features->list.count) {
        struct feature last = features->list.items[--features->list.count];
        if (last.calls->finish)
            last.calls->finish(last.state);
    }
    array_free(&features->list);
    source_lines_write(&features->lines, modules, writer);
}

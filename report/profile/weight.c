#include "report/profile/weight.h"

#include "report/profile/events.h"

static const struct {
    const char *name, *remedy;
} weights[] = {
    [WEIGHT_DEFAULT] = {"default", ""},
    [WEIGHT_TIME] = {"time", "without -F 0"},
    [WEIGHT_SAMPLES] = {"samples", "without -F 0"},
    [WEIGHT_CALLS] = {"calls", "without -S"},
    [WEIGHT_BYTES] = {"bytes", "with --heap"},
    [WEIGHT_LIVE] = {"live", "with --heap"},
    [WEIGHT_PEAK] = {"peak", "with --heap, and leave out --from and --to"},
    [WEIGHT_ALLOCATIONS] = {"allocations", "with --heap"},
    [WEIGHT_LOST] = {"lost", "with --heap, from the program's start"},
};

const char *weight_name(enum weight weight)
{
    return weights[weight].name;
}

bool weight_is_measured(const struct profile *profile, enum weight weight)
{
    switch (weight) {
    case WEIGHT_DEFAULT:
        return true;
    case WEIGHT_TIME:
        return profile->time_source != TIME_NONE;
    case WEIGHT_SAMPLES:
        return profile->sampled;
    case WEIGHT_CALLS:
        return profile->run.probed && !profile->run.counts_only;
    case WEIGHT_LIVE:
        return profile->has_live;
    case WEIGHT_PEAK:
        return profile->has_peak;
    case WEIGHT_LOST:
        return profile->has_lost;
    default:
        return profile->has_heap;
    }
}

bool weight_is_replayed(const struct profile *profile, enum weight weight)
{
    return weight == WEIGHT_CALLS ||
           (weight == WEIGHT_TIME && profile->time_source == TIME_TIMESTAMPS);
}

struct error *weight_require(const struct profile *profile, enum weight weight)
{
    if (weight == WEIGHT_CALLS && profile->run.probed)
        TRY(events_require(profile));
    if (!weight_is_measured(profile, weight))
        return error_new("the recording has nothing to weigh by '%s'; record %s",
                         weights[weight].name, weights[weight].remedy);
    return NULL;
}

uint64_t weight_of_heap(const struct heap_figures *figures, enum weight weight)
{
    switch (weight) {
    case WEIGHT_BYTES:
        return figures->bytes;
    case WEIGHT_LIVE:
        return figures->live_bytes;
    case WEIGHT_PEAK:
        return figures->peak_bytes;
    case WEIGHT_ALLOCATIONS:
        return figures->allocations;
    case WEIGHT_LOST:
        return figures->lost_bytes;
    default:
        return 0;
    }
}

uint64_t weight_of_profile(const struct profile *profile, enum weight weight)
{
    return weight == WEIGHT_TIME      ? profile->total_ns
           : weight == WEIGHT_SAMPLES ? profile->sample_count
           : weight == WEIGHT_CALLS   ? profile->calls
                                      : weight_of_heap(&profile->heap, weight);
}

/* Timestamps know nothing of inlined functions. */
enum weight weight_by_default(const struct profile *profile)
{
    bool focus_is_called = !profile->has_focus;
    array_each(function, &profile->functions)
        focus_is_called |= function->focused && function->seen && !function->inlined;
    if (profile->time_source == TIME_TIMESTAMPS && !focus_is_called)
        return WEIGHT_SAMPLES;
    return profile->total_ns || !weight_is_measured(profile, WEIGHT_CALLS) ? WEIGHT_TIME
                                                                           : WEIGHT_CALLS;
}

#include "report/profile/latency.h"

#include <sys/param.h>

void latency_add(struct profile_function *function, const struct tally_record *tally,
                 uint64_t scale)
{
    if (tally->min_ticks > tally->max_ticks)
        return;
    uint64_t min_ns = ticks_to_ns(tally->min_ticks, scale);
    function->min_ns = function->has_extremes ? MIN(function->min_ns, min_ns) : min_ns;
    function->max_ns = MAX(function->max_ns, ticks_to_ns(tally->max_ticks, scale));
    function->has_extremes = true;

    /* The first tally's unit is kept, since each change of unit rounds once more. */
    function->lacks_durations |= !tally->durations.size;
    function->duration_scale = function->duration_scale ?: MAX(scale, 1);
    durations_merge(&function->durations, &tally->durations,
                    (double)scale / (double)function->duration_scale);
}

bool latency_has_percentiles(const struct profile_function *function)
{
    return function->durations.size && !function->lacks_durations;
}

uint64_t latency_calls(const struct profile_function *function)
{
    uint64_t calls = 0;
    for (uint32_t i = 0; i < function->durations.size; i++)
        calls += function->durations.counts[i];
    return calls;
}

static uint64_t bucket_ns(const struct profile_function *function, uint32_t index)
{
    uint64_t ns = ticks_to_ns(duration_of_bucket(function->durations.first + index),
                              function->duration_scale);
    return MIN(MAX(ns, function->min_ns), function->max_ns);
}

uint64_t latency_percentile(const struct profile_function *function, unsigned per_mille)
{
    if (!per_mille)
        return function->min_ns;
    uint64_t calls = latency_calls(function);
    uint64_t rank = (uint64_t)(((unsigned __int128)calls * per_mille + 999) / 1000);
    if (rank >= calls)
        return function->max_ns;
    if (rank <= 1)
        return function->min_ns;
    uint32_t index = 0;
    for (; rank > function->durations.counts[index]; index++)
        rank -= function->durations.counts[index];
    return bucket_ns(function, index);
}

#include "report/recording/durations.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

/* It grows by this many buckets at a time, so that a new shortest call seldom needs a copy. */
#define GROWTH 16U

uint64_t duration_of_bucket(uint32_t bucket)
{
    unsigned shift = MAX(bucket >> DURATION_OCTAVE_BITS, 1) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << DURATION_OCTAVE_BITS)) << shift;
    return lowest + (UINT64_C(1) << shift) / 2;
}

void durations_widen(struct durations *durations, uint32_t bucket)
{
    uint32_t first = bucket - bucket % GROWTH, end = first + GROWTH;
    if (durations->size) {
        first = MIN(first, durations->first);
        end = MAX(end, durations->first + durations->size);
    }
    uint64_t *counts = memory_alloc(end - first, sizeof *counts);
    if (durations->size)
        memcpy(counts + (durations->first - first), durations->counts,
               durations->size * sizeof *counts);
    free(durations->counts);
    *durations = (struct durations){counts, first, end - first};
}

void durations_merge(struct durations *sum, const struct durations *more, double factor)
{
    for (uint32_t i = 0; i < more->size; i++)
        if (more->counts[i]) {
            double duration = (double)duration_of_bucket(more->first + i) * factor;
            durations_add(sum, duration < 0x1p64 ? (uint64_t)duration : UINT64_MAX,
                          more->counts[i]);
        }
}

void durations_free(struct durations *durations)
{
    free(durations->counts);
    *durations = (struct durations){0};
}

/* How long some calls took, as a histogram. Each doubling of the duration has the same number of
 * buckets, so a bucket's middle is within 1.6% of all that it holds. Times may be in any one unit.
 */
#pragma once

#include "base/types.h"

#define DURATION_OCTAVE_BITS 5
#define DURATION_BUCKETS ((65 - DURATION_OCTAVE_BITS) << DURATION_OCTAVE_BITS)

/* A zeroed one is empty. It holds only the buckets from its shortest call to its longest. */
struct durations {
    uint64_t *counts;
    uint32_t first, size; /* The bucket of `counts[0]`, and how many follow from there. */
};

static inline uint32_t duration_bucket(uint64_t duration)
{
    unsigned shift =
        63 - DURATION_OCTAVE_BITS - (unsigned)__builtin_clzll(duration | 1 << DURATION_OCTAVE_BITS);
    return (shift << DURATION_OCTAVE_BITS) + (uint32_t)(duration >> shift);
}

/* The duration that stands for all in the bucket. */
uint64_t duration_of_bucket(uint32_t bucket);

/* Makes room for a bucket that it does not hold. */
void durations_widen(struct durations *durations, uint32_t bucket);

/* It is inline, because the launcher runs it for every timed call. */
static inline void durations_add(struct durations *durations, uint64_t duration, uint64_t calls)
{
    uint32_t bucket = duration_bucket(duration);
    if (__builtin_expect(bucket - durations->first >= durations->size, 0))
        durations_widen(durations, bucket);
    durations->counts[bucket - durations->first] += calls;
}

/* Adds those of `more`, multiplied by `factor` to bring them to the unit of `sum`. */
void durations_merge(struct durations *sum, const struct durations *more, double factor);

/* Leaves it empty. */
void durations_free(struct durations *durations);

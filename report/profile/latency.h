/* How long a function's calls took: the shortest, the longest, and percentiles. Only calls that
 * were seen from start to end count. */
#pragma once

#include "report/profile/profile.h"

/* Adds the calls of a tally, whose ticks are `scale` long (see tick_scale). */
void latency_add(struct profile_function *function, const struct tally_record *tally,
                 uint64_t scale);

/* False if no call was timed, or if some are from a recording that kept only their extremes. */
bool latency_has_percentiles(const struct profile_function *function);

/* How many calls the percentiles are of. */
uint64_t latency_calls(const struct profile_function *function);

/* The time within which `per_mille` of its calls ended, to 1.6%. At 0 and 1000 it is exact, and
 * needs only `has_extremes`. */
uint64_t latency_percentile(const struct profile_function *function, unsigned per_mille);

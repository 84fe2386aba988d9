/* Finds the calls that --format slow shows. */
#pragma once

#include "report/formats/call_filter.h"

/* How many are shown, unless the user says. */
#define SLOW_USUAL_CALLS 10

struct slow_call {
    uint64_t ns;
    uint32_t thread;
    struct call_event entry, exit;
};

struct slow_choice {
    ARRAY(struct slow_call) calls; /* The longest first. They keep their values. */
    uint64_t candidates;           /* How many they were chosen from. */
    bool only_outliers;
};

/* The longest `most` of the calls that the view lets through.
 *
 * Where every function is timed and the user has named none, those would be main and the loops of
 * threads. So then only outliers count, if there are any: calls that took much longer than their
 * function's median, and not by waiting for work. One that is most of another is left to that
 * one's tree. `choice` must be freed even on failure. */
MUST_CHECK struct error *slow_choose(const struct profile *profile, const struct view *view,
                                     size_t most, struct slow_choice *choice);

void slow_choice_free(struct slow_choice *choice);

/* How long the function's calls usually take: the median, or in an old recording the mean. */
uint64_t slow_usual_ns(const struct profile_function *function);

/* Whether `ns` is well above the usual. A call of a few nanoseconds doubles by chance. */
static inline bool slow_stands_out(uint64_t ns, uint64_t usual_ns)
{
    return ns / 2 > usual_ns && ns - usual_ns > NS_PER_US;
}

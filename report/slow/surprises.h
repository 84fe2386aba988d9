/* The calls that were made under one call, and that others of its kind do not make. */
#pragma once

#include "report/slow/breakdown.h"

/* Inside the slow call, `caller` called `callee` far more often than it does elsewhere. */
struct surprise {
    uint32_t caller, callee;
    uint64_t calls, caller_calls;             /* Inside the slow call. */
    uint64_t other_calls, other_caller_calls; /* In the rest of the run. */
    uint64_t ns;
};

typedef ARRAY(struct surprise) surprise_list;

/* The weightiest first, without those that only follow from another. It compares with the sums of
 * the run, since the order of the usual calls may not have been kept. The caller frees the list. */
surprise_list surprises_find(const struct profile *profile, const struct breakdown *breakdown);

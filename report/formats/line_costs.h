/* The profile as callgrind sees one: what each source line of each function cost by itself, and
 * what the calls from that line cost in all. */
#pragma once

#include "report/output/progress.h"
#include "report/profile/profile.h"

enum cost {
    COST_NS,
    COST_SAMPLES, /* Only if they are the source of time. */
    COST_CALLS,   /* Only if no time was measured. */
    COST_BYTES,
    COST_ALLOCATIONS,
    COST_LIVE_BYTES,
    COST_COUNT
};

/* Viewers take the total of a function that has callers from the calls into it. So one that also
 * starts stacks, as clone does, is called from this made-up function. */
#define LINE_COST_ROOT (NO_INDEX - 1)

struct line_cost {
    uint32_t function; /* Or LINE_COST_ROOT. NO_INDEX: allocations with no stack. */
    uint32_t callee;   /* NO_INDEX: the function's own cost. */
    uint32_t line;     /* In the function's file, or 0 if unknown. */
    uint64_t calls;    /* 0 if only stacks show this function calling that one. */
    /* A call of a function that is already on the stack adds nothing, so the rows into a function
     * sum to its total. */
    uint64_t costs[COST_COUNT];
};

struct line_costs {
    bool measured[COST_COUNT];
    const char *bounded_because;  /* Why the costs of calls are only lower bounds, or NULL. */
    const char **files;           /* By function, or NULL. */
    ARRAY(struct line_cost) rows; /* By function, then callee. */
};

/* `costs` must be freed even on failure. */
MUST_CHECK struct error *line_costs_build(const struct profile *profile, struct progress *progress,
                                          struct line_costs *costs);

void line_costs_free(struct line_costs *costs);

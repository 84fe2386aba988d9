/* The heap's live bytes over time, in all and by the places that grew most. It covers the profile's
 * window, in which the blocks from before it are live too. */
#pragma once

#include "report/profile/heap_place.h"

struct heap_point {
    uint64_t ns, bytes;
};

struct heap_series {
    struct heap_place place;
    uint64_t *bytes;     /* One for each point. */
    uint64_t most_bytes; /* At any time, also between the points. */
};

struct heap_chart {
    ARRAY(struct heap_point) points;  /* By time. The first is the start, and the last the end. */
    ARRAY(struct heap_series) series; /* By how far they rose above their start, furthest first. */
};

/* Divides the time into `parts`, and takes the highest point of each, so that no peak is missed.
 * It is empty unless the profile `has_timeline`. */
struct heap_chart heap_chart_new(const struct profile *profile, uint32_t parts,
                                 uint32_t most_series);

void heap_chart_free(struct heap_chart *chart);

/* The quantities by which call paths can be weighed, and which of them a profile has. */
#pragma once

#include "report/profile/profile.h"

enum weight {
    WEIGHT_DEFAULT, /* Time if any was measured, else calls. */
    WEIGHT_TIME,    /* Nanoseconds, from the profile's time source. */
    WEIGHT_SAMPLES,
    WEIGHT_CALLS,
    WEIGHT_BYTES, /* Allocated. */
    WEIGHT_LIVE,  /* Bytes live at the end. */
    WEIGHT_PEAK,
    WEIGHT_ALLOCATIONS,
    WEIGHT_LOST, /* Bytes. */
};

/* Whether the profile measured it. */
bool weight_is_measured(const struct profile *profile, enum weight weight);

/* Whether a tree under it is built from all events, and not from stacks. */
bool weight_is_replayed(const struct profile *profile, enum weight weight);

/* Fails if it did not, and says how to record it. */
MUST_CHECK struct error *weight_require(const struct profile *profile, enum weight weight);

/* How much of it the figures have. 0 if it is no weight of the heap. */
uint64_t weight_of_heap(const struct heap_figures *figures, enum weight weight);

/* How much of it the profile has, in focus or not. */
uint64_t weight_of_profile(const struct profile *profile, enum weight weight);

/* What WEIGHT_DEFAULT stands for. */
enum weight weight_by_default(const struct profile *profile);

/* Its word in --weight. */
const char *weight_name(enum weight weight);

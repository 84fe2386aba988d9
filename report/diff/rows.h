/* The inside of a diff: a row for each function, with its figures on both sides. */
#pragma once

#include "report/diff/diff.h"
#include "report/text/listing.h"

enum {
    BASE,
    NOW,
    SIDES
};

struct diff_side {
    bool recorded;   /* The profile has a record of it, even if it never ran. */
    bool present;    /* It was called or sampled. */
    bool uncounted;  /* It is there, but has no probe. */
    bool count_only; /* Its calls are counted, but cannot be timed. */
    uint64_t calls, self_ns, total_ns, self_samples, total_samples;
};

struct diff_row {
    char *label;
    const char *tag;    /* Its module, or NULL. */
    bool scopes_differ; /* The runs chose different functions of its module for probes. */
    struct diff_side sides[SIDES];
};

struct diff {
    const struct profile *profiles[SIDES];
    const text_list *focus;
    ARRAY(struct diff_row) rows;
    ARRAY(uint32_t) row_of; /* By function of the profile of now. NO_INDEX out of focus. */
    struct diff_row all;    /* The sums. */
    bool has_time, has_calls;
    bool base_is_wider;  /* It lacks the process or thread that was chosen, and has several. */
    size_t counted_once; /* Functions that were called with a probe on one side only. */
    double dispersions[SIDES]; /* The factor by which uneven samples add to the variance. */
    struct listing listings[SIDES];
};

/* At three standard deviations, one figure in 370 that did not change is taken for one that did. */
#define NOISE_DEVIATIONS 3

/* Of the row's self or total time on one side, if the count of its samples is Poisson. It is in
 * time and not in samples, as the two sides' rates may differ. */
double diff_sampling_variance(const struct diff *diff, const struct diff_row *row, size_t side,
                              bool total);

/* heaps.c. The first fails unless both sides have a heap with the figure that `key` sorts by. */
MUST_CHECK struct error *diff_require_heaps(const struct diff *diff, enum sort_key key);
void diff_print_heaps(const struct diff *diff, const struct view *view, FILE *out);

static inline uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static inline bool is_counted(const struct diff *diff, const struct diff_row *row)
{
    return diff->has_calls && !row->sides[BASE].uncounted && !row->sides[NOW].uncounted;
}

static inline uint64_t calls_change(const struct diff *diff, const struct diff_row *row)
{
    return is_counted(diff, row) ? distance(row->sides[BASE].calls, row->sides[NOW].calls) : 0;
}

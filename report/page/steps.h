/* Sums timed samples in equal steps of the run, so that the page's size does not grow with the
 * run's length. Any range of whole steps has the figures of --from and --to. */
#pragma once

#include "base/index_map.h"
#include "report/profile/timed_samples.h"

/* Samples that belong together. The owner gives meaning to the first three. */
struct cell {
    uint32_t thread, stack, activity;
    uint64_t count, ns; /* What they add to the profile. */
    uint64_t step;      /* It starts at this many times `step_ns`. */
    uint64_t spent_ns;  /* How much of the step they stand for, whether or not that counts. */
};

struct steps {
    struct time_span span;
    uint64_t step_ns;
    size_t most_cells; /* Steps grow to keep below this, as long as enough of them are left. */
    ARRAY(struct cell) cells;
    struct index_map index;
};

struct steps steps_new(struct time_span span, size_t most_cells);

/* `kind` has the thread, the stack and the activity. The sample must touch the span. */
void steps_add(struct steps *steps, struct cell kind, const struct timed_sample *sample);

void steps_free(struct steps *steps);

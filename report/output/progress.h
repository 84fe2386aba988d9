/* How far a long job has come. A bar on a terminal shows it, once the job has proved slow. */
#pragma once

#include <stdio.h>

#include "base/types.h"

struct progress {
    FILE *terminal; /* NULL: nothing is drawn. */
    uint64_t next_draw_ns;
    bool drawn;
    /* These two are shared with other threads. */
    _Atomic unsigned percent;
    _Atomic bool cancelled; /* The result is no longer wanted, so a replay of events ends early. */
};

/* These accept NULL. */
static inline bool progress_is_cancelled(const struct progress *progress)
{
    return progress && progress->cancelled;
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total);
void progress_clear(struct progress *progress);

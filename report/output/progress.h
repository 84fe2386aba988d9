/* A progress bar on a terminal. It appears only once a job has proved slow. */
#pragma once

#include <stdio.h>

#include "base/types.h"

struct progress {
    FILE *terminal;
    uint64_t next_draw_ns;
    bool drawn;
};

/* Both accept NULL. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);
void progress_clear(struct progress *progress);

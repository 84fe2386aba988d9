/* The line on a terminal that shows how an attach is going. */
#pragma once

#include "base/types.h"

struct status {
    bool paused;
    bool counts_calls;
    uint64_t elapsed_ns, calls, samples, recorded_bytes;
};

/* Writes over the last one. */
void status_line_show(struct status status);

void status_line_clear(void);

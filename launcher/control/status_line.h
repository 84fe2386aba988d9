/* The line on a terminal that shows how an attach is going. */
#pragma once

#include "base/types.h"

struct status {
    const char *recording; /* Its path. */
    bool paused;
    bool counts_calls;
    uint64_t elapsed_ns, calls, samples, recorded_bytes;
};

/* Writes over the last one. The first comes after the command that follows the recording. That has
 * a line of its own, where it is whole on any terminal and can be copied. */
void status_line_show(struct status status);

void status_line_clear(void);

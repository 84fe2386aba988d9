/* The line that shows how an attached recording is going. */
#pragma once

#include "launcher/control/tracer.h"

/* Rewrites the line on stderr, which is a terminal. */
void status_line_show(const struct tracer *tracer, uint64_t elapsed_ns);

void status_line_clear(void);

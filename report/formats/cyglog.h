/* CygProfiler's text log: a line for each entry and exit of one process. */
#pragma once

#include "report/format.h"

/* Writes the busiest process. Once past `max_lines`, closes the open calls, and sets `cut`. */
MUST_CHECK struct error *cyglog_write(const struct profile *profile, uint64_t max_lines,
                                      struct progress *progress, FILE *out, bool *cut);

/* The trace of one thread, for reports that show it among other things. */
#pragma once

#include "report/formats/format.h"

/* Prints `heading` first, unless the thread has no call to show. */
MUST_CHECK struct error *trace_print_thread(const struct profile *profile, const struct view *view,
                                            uint32_t thread, const char *heading, FILE *out);

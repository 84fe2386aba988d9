/* The samples of a function, by source line and by instruction. */
#pragma once

#include "report/formats/format.h"

/* Annotates each function that `glob` matches. Source and code are read from this machine, where
 * they are still there; the samples and their lines come from the recording. */
MUST_CHECK struct error *annotate(const struct profile *profile, const char *glob,
                                  const struct view *view, FILE *out);

/* One function that has samples, with no title. The profile must have no inlined frames. */
void annotate_function(const struct profile *profile, uint32_t index, const struct style *style,
                       FILE *out);

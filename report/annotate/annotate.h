/* The samples of a function, by source line and by instruction. */
#pragma once

#include "report/formats/format.h"

/* Annotates each function that `glob` matches. Source and code are read from this machine, where
 * they are still there; the samples and their lines come from the recording. */
MUST_CHECK struct error *annotate(const struct profile *profile, const char *glob,
                                  const struct view *view, FILE *out);

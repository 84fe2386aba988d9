/* The files that a recording names, as they are on this machine now. */
#pragma once

#include "report/profile/profile.h"
#include "symbols/image.h"

/* Opens a regular file, or returns -1. Sets `changed` if it was written after the recording began.
 */
int recorded_file_open(const struct profile *profile, const char *path, bool *changed);

/* The module's binary, if it is still the one that ran. Otherwise NULL, and `why_not` says why. */
struct image *module_open_binary(const struct profile *profile, const struct profile_module *module,
                                 const char **why_not);

/* A file with the names of all the module's functions, or NULL. It is the first of: one that the
 * user has pointed to, the binary, an installed debug file, and a debuginfod server's. */
struct image *module_open_names(const struct profile *profile, const struct profile_module *module);

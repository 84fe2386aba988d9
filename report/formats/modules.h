/* What --module chooses, for the formats that describe the code of one file. */
#pragma once

#include "report/profile/profile.h"

/* Whether the glob matches the module's path, or the last part of it. */
bool module_matches(const struct profile_module *module, const char *glob);

/* The one module that matches. If `glob` is NULL, the executable of the busiest process. */
MUST_CHECK struct error *module_choose(const struct profile *profile, const char *glob,
                                       uint32_t *out);

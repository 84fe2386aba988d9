/* The functions that the user has asked to look at, with --focus. */
#pragma once

#include "report/profile/profile.h"

/* Whether any of the globs matches the function. True if there are none. */
bool focus_matches(const text_list *globs, const struct profile_function *function);

typedef ARRAY(struct profile_function *) function_list;

/* All functions that match the glob, much faster than by asking each. The caller frees the list. */
function_list focus_find(const struct profile *profile, const char *glob);

/* Sets `focused` in each function. Fails if a glob matches none that ran. */
MUST_CHECK struct error *focus_apply(const text_list *globs, struct profile *profile);

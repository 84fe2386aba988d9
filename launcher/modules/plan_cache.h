/* Keeps plans between runs, in $XDG_CACHE_HOME/cyglaunch or ~/.cache/cyglaunch. A kept plan is code
 * that will be written into a process, so it is used only if nobody else can have written it. Any
 * doubt or failure just means that the module is planned again. Many launchers may share the
 * folder. */
#pragma once

#include "arch/planner.h"
#include "base/hash.h"

/* If a plan is kept under `key`, gives it as planner_run would, and returns true. A file that
 * cannot be used is removed. */
bool plan_cache_find(XXH128_hash_t key, const struct planner_input *input, struct module_plan *out);

/* Makes room by removing the plans that were used longest ago. */
void plan_cache_keep(XXH128_hash_t key, const struct planner_input *input,
                     const struct module_plan *plan);

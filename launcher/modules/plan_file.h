/* What the planner made of one input, as a file. Only the build that wrote it reads it, since the
 * build is part of the key. So structs are stored as they lie in memory. */
#pragma once

#include "arch/planner.h"
#include "base/hash.h"

/* About how large the file will be. */
uint64_t plan_file_size(const struct planner_input *input, const struct module_plan *plan);

/* False if a write failed. */
bool plan_file_write(int fd, XXH128_hash_t key, const struct planner_input *input,
                     const struct module_plan *plan);

/* Does what planner_run would: fills in the plan, and marks the input's watches that are planted.
 * False, with neither touched, unless the file is whole and was written for this key. */
bool plan_file_read(int fd, XXH128_hash_t key, const struct planner_input *input,
                    struct module_plan *out);

/* What a kept plan is found by: a hash of all that it was made from. The planner is a pure
 * function, so that is its input and cyglaunch's own build. Options count by their effect on the
 * input. */
#pragma once

#include "arch/planner.h"
#include "base/hash.h"
#include "symbols/image.h"

/* `contents` stands for the bytes of the input's segments. Clears the padding in the input. */
XXH128_hash_t plan_key_of(struct planner_input *input, struct image_digest contents);

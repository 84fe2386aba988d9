/* Shortens a very deep stack, so that a recording does not grow with the depth of recursion. */
#pragma once

#include "symbols/unwind.h"

/* Stacks up to this deep stay as they are. */
#define RECURSION_KEPT_DEPTH 256

/* Removes rounds of a cycle that add nothing new. Each address that was on the stack stays, so all
 * totals hold, and each frame stays next to one that really called it. */
void recursion_fold(unwind_frames *frames);

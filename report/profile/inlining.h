/* Makes each inlined call a frame of its own, for --inline. An inlined function has sampled time
 * and no count, and is kept apart from the same function where that was called. */
#pragma once

#include "report/profile/merge.h"

/* Call it when all recordings are loaded, before any sums. Moves the samples and the heap's sites
 * to the new frames. The old frames stay. */
void inlining_add_frames(struct merge *merge);

/* The figures of a timed recording that is cut off, or still being written. The launcher adds a
 * call's time to the sums only when the call leaves the stack, so the sums of such a recording lack
 * the longest calls of all. Its events have them. */
#pragma once

#include "report/profile/profile.h"

/* Replays the profile's last recording, whose threads start at `first_thread`, and adds its calls
 * and times to the arcs. Returns false, and changes nothing, if the events are damaged. */
bool unfinished_sum_events(struct profile *profile, uint32_t first_thread);

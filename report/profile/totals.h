/* Works out the figures that follow from a profile's arcs and samples: those of each function,
 * edge, location, frame, thread and process. */
#pragma once

#include "report/profile/profile.h"

/* `time_source` must be set. */
void profile_compute_totals(struct profile *profile);

/* Works out the figures of a recording from its events, where the launcher's sums will not do. That
 * is so for a part of a run, and for a timed recording that lacks its end: the launcher adds a
 * call's time only when the call leaves the stack, so its sums lack the longest calls of all. */
#pragma once

#include "report/profile/profile.h"

/* Replays the profile's last recording, adds its calls and times to the arcs, and sets the calls of
 * its threads. With `with_latency`, it also adds the durations of whole calls to their functions.
 * `reach` is widened to hold all that it has counted. If it fails, it has changed nothing. */
MUST_CHECK struct error *event_sums_add(struct profile *profile, bool with_latency,
                                        struct time_span *reach);

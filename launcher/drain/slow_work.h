/* Work that may take seconds, such as planning. No ring is read in that time, so threads would spin
 * on full rings and on requests. Only the main thread can stop them, and so the work goes to
 * another. */
#pragma once

#include "launcher/drain/drain.h"

/* Returns when `work` has. The stops that it has asked for are handled afterwards, as any others.
 * `work` must make no ptrace request, and must leave threads and rings alone. */
void slow_work_run(const struct drain *drain, void (*work)(void *context), void *context);

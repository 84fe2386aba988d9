/* A program that rewrites its code must not do so under probes. It could damage a jump, or change
 * an instruction of which only a stub's copy is run. The planner leaves alone the functions that it
 * sees being written; these two checks are for the rest. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* The thread is at rest, about to make memory writable and executable. If that holds patches, has
 * the probes taken out first. */
void hot_patching_at_unprotect(struct probed_thread *thread);

/* Whether the running program has already changed an instruction that the stubs would run. */
bool hot_patching_has_begun(struct probed_space *space, const struct probed_module *probed);

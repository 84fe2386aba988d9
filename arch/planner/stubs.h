/* Turns the chosen windows into a plan: a stub and a patch for each, and a call stub for each
 * chosen direct call.
 *
 * A window's stub logs what is due before its head, runs a copy of each displaced instruction, and
 * jumps back to the module. A departure among them is logged just before it leaves. Every piece of
 * a stub "stands for" an address in the original code (struct point), so that a thread which is
 * stopped there can be shown, or moved, as if there were no probes. */
#pragma once

#include "arch/planner/layout.h"

/* NULL if there is no window. */
struct plan *stubs_build(struct layout *layout);

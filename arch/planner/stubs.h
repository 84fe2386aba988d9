/* Turns the chosen windows into a plan: a stub and a patch for each. */
#pragma once

#include "arch/planner/layout.h"

/* NULL if there is no window. */
struct plan *stubs_build(struct layout *layout);

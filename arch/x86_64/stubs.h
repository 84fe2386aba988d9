/* Turns the chosen windows into a plan: a stub and a patch for each. */
#pragma once

#include "arch/x86_64/layout.h"

/* NULL if there is no window. */
struct plan *stubs_build(struct layout *layout);

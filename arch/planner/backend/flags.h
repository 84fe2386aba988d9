/* Whether a stub may change the condition flags. Compilers keep nothing in them across a call, but
 * hand-written code may pass a value in them, or know that its callee leaves them alone. */
#pragma once

#include "arch/planner/code.h"

/* Whether they are certainly written before they are read, from `address` on. `returns_to` is where
 * the function that runs there returns to, or 0 if that is not known. */
bool flags_are_dead(const struct code *code, link_addr address, link_addr returns_to);

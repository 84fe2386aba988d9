/* Where to count the calls of a Go function. Most begin by checking for room on the stack, and
 * start over once the stack has grown, so a probe at the first instruction would count some calls
 * twice. */
#pragma once

#include "arch/planner/code.h"

/* The site at which each call of the function is counted once. If there is none, returns 0 and sets
 * the function's `reason`. */
link_addr go_entry_site(const struct code *code, struct part *function);

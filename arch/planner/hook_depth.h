/* How many of a function's hooked calls are still open where a longjmp or an exception lands. The
 * stack pointer cannot tell, as inlined functions share it, and those that were left call no hook.
 */
#pragma once

#include "arch/planner/code.h"

/* The id of the EVENT_LAND at `landing`. */
uint32_t hook_depth_at(const struct code *code, const struct part *part, link_addr landing);

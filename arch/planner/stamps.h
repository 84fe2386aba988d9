/* Where a module needs stamps, so that each call of a function with `stamped` has one at both ends.
 */
#pragma once

#include "arch/planner/layout.h"

/* A stamped function may leave by a tail call to code that has no stamp at its exits. Its call then
 * ends where that code returns to. This probes the return addresses of the calls that may lead to
 * such a function, and lists them in `code->stamped_returns`. */
void stamps_probe_returns(struct layout *layout);

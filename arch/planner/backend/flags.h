/* Whether a stub may change the condition flags. Compilers keep nothing in them across a call, but
 * hand-written code may pass a value in them, or know that its callee leaves them alone. */
#pragma once

#include "arch/planner/code.h"

/* Whether the module has code that reads the flags just after a call: in the callee, or once that
 * has returned. */
bool flags_are_read_after_calls(const struct code *code);

/* Whether nothing reads them before they are written, from `address` on. `read_after_calls` is the
 * answer to the question above. Other modules can keep none across a call, since the loader may
 * come between. */
bool flags_are_dead(const struct code *code, link_addr address, bool read_after_calls);

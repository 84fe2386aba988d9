/* Finds the functions whose bytes the program itself looks at, and which must so stay as they are.
 */
#pragma once

#include "arch/planner/code.h"

/* Whether the function's address that `load` takes is then read or written through, computed with,
 * or passed to a function that copies, compares or unprotects bytes. It is followed through
 * registers, local variables and a few calls, along one path. Any thread may call this. */
bool code_as_data_follows(const struct code *code, struct decoder *decoder,
                          const struct instruction *load, link_addr function);

/* Whether an access at `address` sees more than the mark of an indirect branch's target, which is
 * never patched. */
bool code_as_data_reads_past_mark(const struct code *code, struct decoder *decoder,
                                  link_addr address, const struct form *access);

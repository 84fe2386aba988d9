/* Where indirect jumps can lead. */
#pragma once

#include "arch/planner/code.h"

/* Reads as a table everything that a function with an indirect jump takes the address
 * of, and returns the targets. An entry counts only if it leads to the start of an instruction, so
 * reading too much costs room for probes but never safety. */
address_array jump_tables_read(struct code *code, const reference_array *addresses);

/* Whether the jump provably stays in its function. Notes in the owner if it may go to any
 * instruction there. */
bool jump_stays_inside(const struct code *code, const struct part *part,
                       const struct instruction *jump);

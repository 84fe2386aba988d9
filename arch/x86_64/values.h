/* Where a register's value comes from, judged by the instructions that lie before its use. */
#pragma once

#include "arch/x86_64/code.h"

/* The last instruction before `address` that gives the register its value, looking through copies
 * from other registers. It does not look past a call or a jump. */
bool values_origin(const struct code *code, const struct part *part, link_addr address,
                   unsigned machine_register, struct instruction *out);

/* Whether an instruction that loads the stack pointer takes it from outside its function's frame,
 * as a switch between fibers does, and alloca or an epilogue does not. */
bool values_switch_stacks(const struct code *code, const struct part *part,
                          const struct instruction *load);

/* Where a register's value comes from and where it goes, judged by the instructions around. */
#pragma once

#include "arch/planner/code.h"

/* The last instruction before `address` that gives the register its value, looking through copies
 * from other registers. It does not look past a call or a jump. */
bool values_origin(const struct code *code, const struct part *part, link_addr address,
                   unsigned machine_register, struct instruction *out);

/* The same by address alone, so that the instruction may lie on another path. */
bool values_likely_origin(const struct code *code, const struct part *part, link_addr address,
                          unsigned machine_register, struct instruction *out);

/* Whether an instruction that loads the stack pointer takes it from outside its function's frame,
 * as a switch between fibers does, and alloca or an epilogue does not. */
bool values_switches_stacks(const struct code *code, const struct part *part,
                            const struct instruction *load);

/* Whether such a load of the stack pointer is no switch between fibers, but the compiler's own jump
 * to an older frame: __builtin_longjmp, or a goto out of a nested function. */
bool values_unwinds(const struct code *code, const struct part *part,
                    const struct instruction *load);

/* Whether the register surely holds 0 at `address`, however control gets there. */
bool values_is_zero(const struct code *code, const struct part *part, link_addr address,
                    unsigned machine_register);

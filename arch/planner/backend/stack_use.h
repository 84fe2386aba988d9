/* Where a stub must not run, because the memory below the red zone is not free for its frame.
 *
 * The ABI promises that it is, for the sake of signal handlers. Hand-written code that expects no
 * signal breaks the promise in two ways. It parks the stack pointer and uses the register for a
 * number, or to push and pop through a table. Or it keeps data further down than the red zone. */
#pragma once

#include "arch/planner/code.h"

/* Call once FACT_MAY_DEPART marks just the exits and the stack switches. `switchers` are the
 * functions with such a switch. Where one goes by way of other values of the register, the first
 * write to it becomes a switch too, so that the old stack can be left while it is still one. */
void stack_use_survey(struct code *code, const part_list *switchers);

/* Whether the instruction reads or writes memory where a stub's frame might be. */
bool stack_use_is_deep(const struct instruction *instruction);

/* Whether a stub may log an event just before the instruction at `address`. */
bool stack_use_allows_log(const struct code *code, link_addr address);

/* The values of the two registers that point into a function's frame. One that is unknown is 0. */
struct stack_pointers {
    target_addr sp, frame_pointer;
};

/* Changes them as the instruction does, which must be one that runs on and is no call. */
void stack_use_step(const struct instruction *instruction, struct stack_pointers *pointers);

/* The address of the instruction's memory operand, if that follows from them. Otherwise 0. */
target_addr stack_use_operand(const struct instruction *instruction,
                              struct stack_pointers pointers);

/* Whether that operand is in the red zone, or indexes an array that starts there. */
bool stack_use_is_below(const struct instruction *instruction, struct stack_pointers pointers);

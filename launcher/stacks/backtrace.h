/* A thread's call stack, in two steps: a quick copy while the thread stands still, and the
 * unwinding, for which it may run again. */
#pragma once

#include "base/kernel.h"
#include "launcher/modules/code_map.h"
#include "symbols/unwind.h"

struct backtrace {
    unwind_frames frames; /* The result, innermost first. */

    struct unwinder *unwinder;
    struct ptrace_unwinder *ptrace_unwinder;
    struct code_map *code;
    tid_t tid;
    struct frame_registers registers;
    target_addr copied_from;
    byte_array copy;
    target_addr page_address; /* Of the last page that was read from outside the copy, or 0. */
    uint8_t page[MIN_PAGE_BYTES];
};

/* A zeroed backtrace is ready for use. Keep it for the next stack: it gets faster. */
void backtrace_free(struct backtrace *backtrace);

/* `registers` are what the unpatched program would have. `stack_top` is a guess at where the stack
 * ends, or 0. Whatever is not copied is read from the process when it is needed. */
void backtrace_copy(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                    const struct registers *registers, target_addr stack_top);

/* The same for a thread of which only these two registers are known. */
void backtrace_copy_blocked(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                            target_addr pc, target_addr sp, target_addr stack_top);

/* Fills `frames`, once for each copy. False if the stack ends before the thread's root. */
bool backtrace_unwind(struct backtrace *backtrace);

/* In place of that: turns `registers` into those of the caller, for a thread that stands just after
 * a call or a system call. False if there is none, or it cannot be found. */
bool backtrace_step(struct backtrace *backtrace);

/* Both steps, for a thread that stays in its ptrace stop and has `registers` written to it. If a
 * rule in the unwind tables is beyond the fast unwinder, libunwind-ptrace walks the stack instead.
 * All these calls on one backtrace must be for the same process, in one pause. */
bool backtrace_of_stopped(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                          const struct registers *registers);

/* The same for the thread that has ended its process, with a fresh `code`. Time no longer matters,
 * so libunwind-ptrace goes first. The fast unwinder takes the stacks that are beyond it: a very
 * deep one, one in a static program, or one that ends in a call through a wild pointer. */
bool backtrace_of_crashed(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                          const struct registers *registers);

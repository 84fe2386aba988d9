/* Walks the stack of a thread that is in a ptrace stop, with libunwind-ptrace. That reads the
 * thread's registers and tables by itself, which takes milliseconds: too long for a sample.
 *
 * It knows all of DWARF, but follows only .eh_frame, and only in files that are still at their
 * paths and have an .eh_frame_hdr. unwind.h also gets through static programs, the vDSO, Go and JIT
 * code. */
#pragma once

#include "symbols/unwind.h"

struct ptrace_unwinder;

/* It remembers rules by address, so it serves one process while that maps and unmaps nothing. */
struct ptrace_unwinder *ptrace_unwinder_create(void);

/* Accepts NULL. */
void ptrace_unwinder_free(struct ptrace_unwinder *unwinder);

/* Replaces `frames`, innermost first. False if it did not get to the thread's root. It never
 * guesses, so the frames up to there are right. Only the thread's tracer can call this. */
bool unwind_ptrace(struct ptrace_unwinder *unwinder, tid_t tid, const struct unwind_target *target,
                   unwind_frames *frames);

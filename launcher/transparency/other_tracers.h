/* Programs that use ptrace themselves: debuggers, and LeakSanitizer, which stops the program's
 * threads from a task that it clones untraced. A thread has only one tracer, so the launcher lets
 * go of it first. Watching for the system call works with no symbols and no probes. */
#pragma once

#include "launcher/transparency/guarded_thread.h"

/* Whether the thread's program may use ptrace, so that each of its system calls must be seen. */
bool other_tracers_may_come(const struct guarded_thread *thread);

/* At the entry stop of a system call: the thread that the call needs to be untraced, or 0. */
tid_t other_tracers_claimed_by_call(struct guarded_thread *thread);

/* If the launcher traces that one: has its address space detached, and puts the call off until
 * then. True if, in place of that, the calling thread alone must be detached now. */
bool other_tracers_make_way(struct guarded_thread *thread, const struct probed_thread *claimed);

/* At the exit stop of every system call. */
void other_tracers_after_syscall(struct guarded_thread *thread);

/* A probe has found the thread about to call ptrace, as from a library or by the call's number. */
void other_tracers_before_ptrace(struct guarded_thread *thread);

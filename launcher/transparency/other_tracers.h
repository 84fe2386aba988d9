/* Programs that use ptrace themselves: debuggers, and LeakSanitizer, which stops the program's
 * threads from a task that it clones untraced. A thread has only one tracer, so the launcher lets
 * go of it first.
 *
 * The calls are taken at their system call stops. A thread has those only from when a probe finds
 * it about to make one. Where no probe can tell, a program that is known to use ptrace has them all
 * the time. */
#pragma once

#include "launcher/transparency/guarded_thread.h"

/* The last thing before the thread is resumed. */
void other_tracers_before_resume(struct guarded_thread *thread);

/* Whether the thread's next system call must be seen. */
bool other_tracers_may_come(const struct guarded_thread *thread);

/* At the entry stop of a system call: the thread that the call needs to be untraced, or 0. */
tid_t other_tracers_claimed_by_call(struct guarded_thread *thread);

/* If the launcher traces that one: has its address space detached, and puts the call off until
 * then. True if, in place of that, the calling thread alone must be detached now. */
bool other_tracers_make_way(struct guarded_thread *thread, const struct probed_thread *claimed);

/* At the exit stop of every system call. */
void other_tracers_after_syscall(struct guarded_thread *thread);

/* A probe has found the thread on its way to a call of ptrace or clone. */
void other_tracers_expect_call(struct guarded_thread *thread);

/* The same, for a call of ptrace with this request. */
void other_tracers_before_ptrace(struct guarded_thread *thread, uint64_t ptrace_request);

/* The thread is on its way to an exec that must be untraced too (privileges.h). */
void other_tracers_expect_exec(struct guarded_thread *thread);

/* The thread has started a process, which the launcher has yet to add. That is how most tracers
 * begin, so from now on a library that imports ptrace is taken to use it. */
void other_tracers_before_child(struct guarded_thread *parent);

/* The function that was about to call ptrace may do so in a child process. */
void other_tracers_inherit(struct guarded_thread *child, const struct guarded_thread *parent);

/* Programs that use ptrace themselves: debuggers, and LeakSanitizer, which stops the program's
 * threads from a task that it clones untraced. A thread has only one tracer, so the launcher lets
 * go of it first. Watching for the system call works with no symbols and no probes. */
#pragma once

#include "launcher/control/tracer.h"

/* At the entry stop of a system call. False if the thread has been detached and freed. */
bool other_tracers_at_syscall(struct tracer *tracer, struct thread *thread);

/* At the exit stop of every system call. */
void other_tracers_after_syscall(struct thread *thread);

/* A probe has found the thread about to call ptrace, as from a library or by the call's number. */
void other_tracers_before_ptrace(struct thread *thread);

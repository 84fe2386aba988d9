/* LeakSanitizer stops the program's threads with ptrace, from a task that it clones untraced. A
 * thread has only one tracer, so the launcher lets the process go just before that clone. Watching
 * for the call itself works with no symbols and no probes. */
#pragma once

#include "launcher/tracer.h"

/* A process with such a library, or such an executable, must be stopped at every system call. */
bool leak_check_is_runtime(const char *library);
bool leak_check_comes_with(struct image *executable);

/* At the entry stop of a system call. */
void leak_check_at_syscall(struct tracer *tracer, struct thread *thread);

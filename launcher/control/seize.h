/* Seizes everything that runs in the memory of a process that is being attached to. A thread that
 * was missed would have no ring, and would crash in the first probe that it met. */
#pragma once

#include "launcher/control/tracer.h"

/* Seizes the thread, unless it is traced already. Sets `*reaped` if that took ending other tasks
 * of `pid`, for which an exec was waiting. */
bool seize_thread(struct tracer *tracer, pid_t pid, tid_t tid, bool *reaped);

/* Seizes the process's threads that have no task, and gives each one. Returns whether the traced
 * threads have changed. */
bool seize_new_threads(struct tracer *tracer, struct traced_process *process);

/* With the space's known threads stopped, so that they can make no more: the same, and also for the
 * processes that share its memory without being its threads. */
bool seize_missed(struct tracer *tracer, const struct task *any);

/* Lets the traced threads of `pid` that are exiting finish, and marks them as ended. Returns
 * whether there were any. */
bool seize_reap_exited(struct tracer *tracer, pid_t pid);

/* Hides stops from the program: finishes the system calls that a stop cut short. */
#pragma once

#include "launcher/target/stop.h"
#include "launcher/target/thread.h"

/* The thread has just been seized, and has not been interrupted yet. */
void restart_at_seize(struct thread *thread);

/* As soon as a stop is known of, and before it is handled. Has the kernel repeat a call that the
 * stop made fail with EINTR, in case the launcher is killed. It takes two ptrace requests. */
void restart_undo_eintr(struct thread *thread, struct stop stop);

/* At a stop that the untraced program would not have had: one from thread_interrupt, or the one
 * that follows a signal for which no handler ran. Not at a group stop. */
void restart_after_stop(struct thread *thread);

/* At every system call stop of the thread, whoever asked for it. `interrupted` says that it came in
 * place of a stop from thread_interrupt. */
void restart_at_syscall(struct thread *thread, bool entering, bool interrupted);

/* The thread is about to get a signal. The registers that its handler sees must be the program's;
 * restart_after_stop follows if there is none. Also called at a group stop. */
void restart_before_signal(struct thread *thread);

/* The signal turned out to have a handler. */
void restart_at_handler(struct thread *thread);

/* The thread is about to be detached. It will finish a cut call by itself. */
void restart_before_detach(struct thread *thread);

/* The same at any stop, which need not have been handled, for a launcher that cannot allocate. A
 * transfer returns its count so far. */
void restart_abandon(struct thread *thread);

/* Whether the thread is finishing a call that was cut short. The sampler leaves it alone. */
bool restart_is_following(const struct thread *thread);

/* Whether the thread must be resumed with PTRACE_SYSCALL. */
bool restart_needs_syscall_stops(const struct thread *thread);

/* When the thread must be interrupted so that its call times out or looks again, or UINT64_MAX. */
uint64_t restart_deadline(const struct thread *thread);

void restart_free(struct thread *thread);

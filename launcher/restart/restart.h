/* Finishes the system calls that a stop has cut short, so that the program does not notice the
 * stop. call_rules.h says which calls need that. Nothing here knows of probes. */
#pragma once

#include "launcher/target/stop.h"
#include "launcher/target/thread.h"

/* What is known of one thread's present call. */
struct restart;

struct restart *restart_create(struct thread *thread);

/* The thread has just been seized, and has not been interrupted yet. */
void restart_at_seize(struct restart *restart);

/* As soon as a stop is known of, and before it is handled. Has the kernel repeat a call that the
 * stop made fail with EINTR, in case the launcher is killed. It takes two ptrace requests. */
void restart_undo_eintr(struct restart *restart, struct stop stop);

/* At a stop that the untraced program would not have had: one from thread_interrupt, or the one
 * that follows a signal for which no handler ran. Not at a group stop. */
void restart_after_stop(struct restart *restart);

/* At every system call stop of the thread, whoever asked for it. `interrupted` says that it came in
 * place of a stop from thread_interrupt. */
void restart_at_syscall(struct restart *restart, bool entering, bool interrupted);

/* At a signal stop. Whether finishing a call has raised the signal, which must then be dropped. */
bool restart_absorbs_signal(struct restart *restart, int signal);

/* The thread is about to get a signal. The registers that its handler sees must be the program's;
 * restart_after_stop follows if there is none. Also called at a group stop. */
void restart_before_signal(struct restart *restart);

/* The signal turned out to have a handler. */
void restart_at_handler(struct restart *restart);

/* The thread is about to be detached. It will finish a cut call by itself. */
void restart_before_detach(struct restart *restart);

/* The same at any stop, which need not have been handled, for a launcher that cannot allocate. A
 * transfer returns its count so far. */
void restart_abandon(struct restart *restart);

/* Whether the thread must be resumed with PTRACE_SYSCALL. */
bool restart_needs_syscall_stops(const struct restart *restart);

/* When the thread must be interrupted so that its call times out or looks again, or UINT64_MAX. */
uint64_t restart_deadline(const struct restart *restart);

/* The thread runs no more of the program under this tracer. */
void restart_at_end(struct restart *restart);

void restart_free(struct restart *restart);

/* Passes signals on so that a handler sees only the program's own addresses, and follows each
 * handler until it returns.
 *
 * A thread that is in a stub when a signal comes is given the registers that the unpatched program
 * would have. If that puts it among patched bytes, it must go back into the stub when the handler
 * returns. So the thread stops at each system call until its rt_sigreturn. That is left out where
 * the handler has no such address to return to, and its own events show when it ends. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* Whether the thread's own instruction has caused the signal. */
bool delivery_is_fault(const siginfo_t *info);

/* At a signal stop, before the thread is resumed with the signal. It will stop again at once. */
void delivery_begin(struct probed_thread *thread, siginfo_t *info);

/* At the stop after that. Returns whether a handler is about to run. */
bool delivery_complete(struct probed_thread *thread);

/* Takes note of a handler that runs on `handler.frame`. The thread's ring must have been drained.
 */
void delivery_follow_handler(struct probed_thread *thread, struct delivery handler);

/* Whether the thread is in a handler, whose return only a system call stop shows. */
static inline bool delivery_needs_syscall_stops(const struct probed_thread *thread)
{
    return thread->handlers.count > 0;
}

/* At the entry of a system call. */
void delivery_at_syscall(struct probed_thread *thread);

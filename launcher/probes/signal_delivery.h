/* Passes signals on so that a handler sees only the program's own addresses, and follows each
 * handler until it returns. */
#pragma once

#include "launcher/control/tracer.h"

/* If the stopped thread is in a stub, gives it the registers of the unpatched program, and empties
 * its ring. False if it is in none. */
bool delivery_leave_stub(struct thread *thread, bool answered, struct stub_departure *departure);

/* The same, but it goes on in the stub, from a place where it is writing no event. */
bool delivery_settle_in_stub(struct thread *thread, bool answered);

/* At a signal stop, before the thread is resumed with the signal. It will stop again at once. */
void delivery_begin(struct tracer *tracer, struct thread *thread, siginfo_t *info);

/* At the stop after that. Returns whether a handler is about to run. */
bool delivery_complete(struct thread *thread);

/* Takes note of a handler that runs on `handler.frame`. The thread's ring must have been drained.
 */
void delivery_follow_handler(struct thread *thread, struct delivery handler);

/* At the entry of a system call. */
void delivery_at_syscall(struct thread *thread);

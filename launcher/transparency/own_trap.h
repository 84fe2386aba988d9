/* Keeps the program's own SIGTRAP settings under --breakpoints. A breakpoint that is hit while the
 * signal is blocked or ignored makes the kernel unblock it and reset its action, before the stop.
 * So both are noted whenever they may have changed, which takes a stop at every system call. */
#pragma once

#include "launcher/transparency/guarded_thread.h"

/* Whether the thread can hit breakpoints, so that each of its system calls must be seen. */
bool own_trap_is_at_risk(const struct guarded_thread *thread);

/* At the exit stop of every system call. */
void own_trap_after_syscall(struct guarded_thread *thread);

/* A signal goes to the program. If it is SIGTRAP, its handler may be for one use only. */
void own_trap_before_delivery(struct guarded_thread *thread, const siginfo_t *info);

/* At a signal stop. If the thread has hit a probe's breakpoint, sends it to the stub and returns
 * true. */
bool own_trap_take_breakpoint(struct guarded_thread *thread, const siginfo_t *info);

/* After that: restores the mask, and returns the signal to resume with. */
int own_trap_after_breakpoint(struct guarded_thread *thread, const siginfo_t *info);

/* Whether the action has to be read or put back, for which the thread must come to rest. */
bool own_trap_needs_rest(const struct guarded_thread *thread);

/* Does that. */
void own_trap_at_rest(struct guarded_thread *thread);

/* Keeps the program's own SIGTRAP settings under --breakpoints. A breakpoint that is hit while the
 * signal is blocked or ignored makes the kernel unblock it and reset its action, before the stop.
 * So both are noted whenever they may have changed, which takes a stop at every system call. */
#pragma once

#include "launcher/target/thread.h"

bool own_trap_is_at_risk(const struct thread *thread);

/* At the exit stop of every system call. */
void own_trap_after_syscall(struct thread *thread);

/* At the signal stop of a SIGTRAP that goes to the program: its handler may be for one use only. */
void own_trap_delivered(struct thread *thread);

/* Whether the SIGTRAP at this stop may come from a breakpoint. */
bool own_trap_may_be_breakpoint(const struct thread *thread, const siginfo_t *info);

/* At the signal stop of a breakpoint. Returns the signal to resume with. */
int own_trap_after_breakpoint(struct thread *thread, const siginfo_t *info);

/* Whether the thread must come to a stop from thread_interrupt before it runs on. */
bool own_trap_needs_rest(const struct thread *thread);

/* At such a stop. */
void own_trap_at_rest(struct thread *thread);

/* Under --times, stubs read the processor's tick counter. A thread can forbid itself that, with
 * PR_SET_TSC or strict seccomp, and the kernel does not tell a tracer. The first sign is a fault in
 * a stub. The launcher keeps it from the program, and takes the probes out. */
#pragma once

#include "launcher/transparency/guarded_thread.h"

/* Whether the stopped thread's next instruction is a stub's read of the counter. */
bool forbidden_ticks_may_fault(struct guarded_thread *thread);

/* At a signal stop. True if the signal was such a fault, and must not be passed on. */
bool forbidden_ticks_take_fault(struct guarded_thread *thread, const siginfo_t *info);

/* Keeps the code of arch/continuation.h in a process's vDSO for as long as a thread needs it. */
#pragma once

#include "arch/continuation.h"
#include "launcher/target/space.h"
#include "launcher/target/thread.h"

/* Counts one more thread that uses the code, and returns its address. 0 if there is no room. */
target_addr continuation_acquire(struct process *process);

/* The thread's registers no longer lead into the code. */
void continuation_release(struct process *process);

/* Whether a thread with this PC is making a call from that code, whichever launcher sent it there.
 */
bool continuation_is_at_call(const struct space *space, target_addr pc);

/* For such a thread, changes the PC and the stack pointer to the program's. */
void continuation_show_origin(struct space *space, target_addr *pc, target_addr *sp);

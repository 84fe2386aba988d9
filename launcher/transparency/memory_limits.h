/* The arena is mostly untouched address space, which costs nothing until the program limits its
 * address space or locks all its memory. Just before it does, the part not yet in use is unmapped.
 * What is left is unlocked again after a lock. If even that would make the lock fail, it all goes.
 */
#pragma once

#include "arch/remote_call.h"
#include "launcher/transparency/guarded_thread.h"

/* The thread is at rest, just before it makes `call`. */
void memory_limits_at_call(struct guarded_thread *thread, struct remote_call call);

/* From then until its mlockall has returned, the thread is brought to rest after each system call.
 * Once it has, the launcher's memory is unlocked. */
bool memory_limits_is_locking(const struct guarded_thread *thread);
void memory_limits_after_syscall(struct guarded_thread *thread);
void memory_limits_at_rest(struct guarded_thread *thread);

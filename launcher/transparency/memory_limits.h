/* The arena is mostly untouched address space, which costs nothing until the program limits its
 * address space or locks all its memory. Just before it does, the part not yet in use is unmapped.
 * What is left is unlocked again after a lock. If even that would make the lock fail, it all goes.
 */
#pragma once

#include "arch/remote_call.h"
#include "launcher/transparency/guarded_thread.h"

/* The thread is at rest, just before it makes `call`. `named` is the thread whose id is the call's
 * first argument, or NULL. */
void memory_limits_at_call(struct guarded_thread *thread, struct remote_call call,
                           struct guarded_thread *named);

/* Reads the thread's limit on address space, in any state. The kernel tells nobody of a change, so
 * only this finds one that no probe has seen. */
void memory_limits_look(struct guarded_thread *thread);

/* After either, a thread that has too large an arena unmaps the excess at its next rest. */
bool memory_limits_needs_rest(const struct guarded_thread *thread);

/* Until its mlockall has returned, a thread is brought to rest after each system call. Once it has,
 * the launcher's memory is unlocked. */
bool memory_limits_is_locking(const struct guarded_thread *thread);
void memory_limits_after_syscall(struct guarded_thread *thread);
void memory_limits_at_rest(struct guarded_thread *thread);

/* Keeps a thread going when a signal comes back faster than the stops that deliver it.
 *
 * Each time that such a thread is ready for the signal, it is pending again, and the program's own
 * code never runs. So the thread gets a respite: a short run with the signal added to its mask. The
 * signal stays pending in the kernel, and its repeats merge with it, as they do for a thread that
 * is waiting for a core. The true mask is put back at every stop, and the respite ends at the next
 * system call, so the program cannot see the change. Signals that queue are never held back.
 *
 * A mask would stay changed if the launcher were killed, so a process that must outlive the
 * launcher is detached instead. */
#pragma once

#include "launcher/target/stop.h"
#include "launcher/transparency/guarded_thread.h"

/* At every stop, before anything else looks at the thread. */
void storm_at_stop(struct guarded_thread *thread, struct stop stop);

/* At the stop of a signal that goes to the program, before its registers are changed. */
void storm_at_signal(struct guarded_thread *thread, const siginfo_t *info);

/* The last thing before the thread is resumed. */
void storm_before_resume(struct guarded_thread *thread);

/* Whether the thread must be resumed with PTRACE_SYSCALL. */
bool storm_is_following(const struct guarded_thread *thread);

/* When the thread must be interrupted to end its respite, or UINT64_MAX. */
uint64_t storm_deadline(const struct guarded_thread *thread);

/* A child is born with the mask that its parent had in the call.  */
void storm_inherit(struct guarded_thread *child, const struct guarded_thread *parent);

/* Gives a stopped thread its true mask. Does not allocate. */
void storm_restore_mask(struct guarded_thread *thread);

/* A guard keeps the program from noticing one thing about the launcher or its probes. Each file of
 * this folder that has to follow a thread from stop to stop is one. These calls go to all of them.
 */
#pragma once

#include "launcher/target/stop.h"
#include "launcher/transparency/guarded_thread.h"

/* `trap` is the one of the thread's process. */
void guards_init(struct guarded_thread *thread, struct probed_thread *probed,
                 struct trap_action *trap);
void guards_free(struct guarded_thread *thread);

/* At every stop, before anything else looks at the thread. */
void guards_at_stop(struct guarded_thread *thread, struct stop stop);

/* The thread is at rest. It may have died when this returns. */
void guards_at_rest(struct guarded_thread *thread);

/* At a signal stop. True if the launcher's probes have caused the signal, which is then not to be
 * delivered. The thread is to be resumed with `*resume_with`, which is 0 as a rule. */
bool guards_absorb_signal(struct guarded_thread *thread, const siginfo_t *info, int *resume_with);

/* For a signal that was not absorbed, before the thread's registers are changed for it. */
void guards_before_delivery(struct guarded_thread *thread, const siginfo_t *info);

/* At the exit stop of a system call. */
void guards_after_syscall(struct guarded_thread *thread);

/* How a thread must be resumed. */
struct resume_needs {
    bool rest;          /* It must come to rest before it runs on. */
    bool syscall_stops; /* It must stop at each system call. */
};

/* The last thing before the thread is resumed. */
struct resume_needs guards_before_resume(struct guarded_thread *thread);

/* When the running thread must be interrupted, or UINT64_MAX. */
uint64_t guards_deadline(const struct guarded_thread *thread);

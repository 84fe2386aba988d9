/* Changes that need a whole address space to stand still. Its threads are parked one by one as they
 * stop, so one that is slow to stop holds up nothing but its own space. */
#pragma once

#include "launcher/control/tracer.h"

/* Gives every space that is not being detached this fate. */
void all_stop_set_fates(struct tracer *tracer, enum space_fate fate);

/* Whether the thread's space is waiting for it to stop. */
bool all_stop_wants(const struct thread *thread);

/* Parks a thread that is at rest, if it is wanted and can be. */
bool all_stop_take(struct tracer *tracer, struct thread *thread);

/* Interrupts the threads that are wanted, and carries out the fate of each space that has all its
 * threads parked. */
void all_stop_step(struct tracer *tracer);

/* Whether all_stop_step has more to do at once, so that the launcher must not nap. */
bool all_stop_has_work(const struct tracer *tracer);

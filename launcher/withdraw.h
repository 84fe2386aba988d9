/* Takes the probes out of an address space, and lets its threads go. Threads are parked one by one
 * as they stop, so one that is slow to stop holds up nothing but its own space. */
#pragma once

#include "launcher/tracer.h"

/* Sets the fate of every space to SPACE_DETACHED. */
void withdraw_from_all(struct tracer *tracer);

/* Whether the thread's space is waiting for it to stop. */
bool withdraw_wants(const struct thread *thread);

/* For a thread at rest. */
bool withdraw_can_park(struct thread *thread);
void withdraw_park(struct tracer *tracer, struct thread *thread);

/* Interrupts the threads that are wanted, and carries out the fate of each space that has all its
 * threads parked. */
void withdraw_step(struct tracer *tracer);

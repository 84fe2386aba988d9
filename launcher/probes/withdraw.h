/* Takes the probes out of an address space whose threads are all parked, and lets the threads go.
 */
#pragma once

#include "launcher/control/tracer.h"

/* Restores the code and the threads. The stubs stay, ready to be used again. */
void withdraw_probes(struct tracer *tracer, struct thread *any);

/* After that: unmaps all that the launcher added. */
void withdraw_memory(struct thread *any);

/* Detaches from the thread, and frees it. */
void withdraw_thread(struct tracer *tracer, struct thread *thread);

/* The arena is mostly untouched address space, which costs nothing until the program limits its
 * address space or locks all its memory. Just before it does, the part not yet in use is unmapped.
 * What is left is unlocked again after a lock. If even that would make the lock fail, it all goes.
 */
#pragma once

#include "launcher/control/tracer.h"

/* The thread is at rest, just before it makes `call`. */
void memory_limits_at_call(struct tracer *tracer, struct thread *thread, struct remote_call call);

/* While a thread's `locks_memory` is set, it must come to rest after each of its system calls. */
void memory_limits_at_rest(struct thread *thread);

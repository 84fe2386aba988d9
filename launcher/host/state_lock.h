/* The one lock on all of the launcher's state. The main thread holds it except while it waits, so
 * code that only the main thread runs need not know of it. A worker (drain/workers.h) takes it for
 * whatever is not in its own ring and shadow stack. */
#pragma once

#include <stdint.h>

/* These nest, and cost next to nothing in a thread that holds the lock already. */
void state_lock(void);
void state_unlock(void);

/* How often this thread has called state_lock. */
uint64_t state_lock_uses(void);

/* Takes a core from whatever runs on it, at an instant that the program cannot influence.
 *
 * A request from another core cannot do that. It sets a flag, and then sends an interrupt that
 * takes microseconds in a virtual machine. Meanwhile any return from the kernel notices the flag.
 * Only a core's own timer strikes evenly. So a core gets a preempter, a thread of the launcher that
 * sleeps there, and holds the core for a moment when it wakes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct preempter;

struct preemption {
    ARRAY(struct preempter *) by_core; /* NULL for a core that has not been asked for. */
};

enum preemption_result {
    PREEMPTION_AS_BOOKED,
    PREEMPTION_UNBOOKED,  /* The preempter had to be woken first, which took the core once more. */
    PREEMPTION_LATE,      /* The scheduler did not hand over the core in time. */
    PREEMPTION_IMPOSSIBLE /* It has not for a long time, or the launcher may run no thread there. */
};

/* Waits until the core is held. Unless that was booked, it takes some tens of microseconds. */
enum preemption_result preemption_begin(struct preemption *preemption, size_t core);

/* Gives back a core that is held, and books it for a call of preemption_begin at `next_ns` if
 * that is in the future. False if the hold had run out already. */
bool preemption_end(struct preemption *preemption, size_t core, uint64_t next_ns);

void preemption_free(struct preemption *preemption);

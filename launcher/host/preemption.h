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
    PREEMPTION_NONE,    /* None has worked for a long time, or no thread may run there. */
    PREEMPTION_PROMPT,  /* The core is held since the time for which it was booked. */
    PREEMPTION_DELAYED, /* It is held, but the scheduler or work in the kernel put that off. */
    PREEMPTION_MISSED   /* It is not held. If it was booked, it may still be taken. */
};

/* For a core that was to be taken at `due_ns`, and was taken at `taken_ns`. */
enum preemption_result preemption_result_of(uint64_t due_ns, uint64_t taken_ns);

/* Has the core taken at `at_ns`. It also ends a hold. */
void preemption_book(struct preemption *preemption, size_t core, uint64_t at_ns);

/* Books the cores that were last booked for `from_ns` for `to_ns` instead. */
void preemption_move(struct preemption *preemption, uint64_t from_ns, uint64_t to_ns);

/* Waits a short time for a booked core to be held. A hold ends by itself soon after. */
enum preemption_result preemption_await(struct preemption *preemption, size_t core);

bool preemption_holds(struct preemption *preemption, size_t core);

void preemption_free(struct preemption *preemption);

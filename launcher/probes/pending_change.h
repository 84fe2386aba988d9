/* A change to an address space that has to wait until all its threads are stopped. Anything may ask
 * for one; control/all_stop.c stops the threads and carries it out. A space has one at most. */
#pragma once

#include "base/types.h"

struct probed_space;

enum change_kind {
    CHANGE_NONE,
    CHANGE_PLACE,    /* Map the memory for probes. CHANGE_ACTIVATE follows. */
    CHANGE_ACTIVATE, /* Give the threads rings, and patch the code. */
    CHANGE_WITHDRAW, /* Take the probes out. The space is still sampled. */
    CHANGE_REMOVE,   /* The same for good, and unmap their memory too. */
    CHANGE_DETACH,   /* The same, and let the threads go. */
};

struct pending_change {
    enum change_kind kind; /* Only pending_change_set and pending_change_take change it. */

    /* How far the stopping of the threads has got. */
    bool has_unstopped_thread;
    bool has_running_thread;    /* One that is on its way to its stop, and was not blocked. */
    bool awaits_slow_thread;    /* The others run until that one has stopped. */
    uint64_t copy_wait_ends_ns; /* While a thread is let finish a copy of code. Otherwise 0. */
};

/* The new change replaces the one that is pending, unless that is a detach. Returns whether it has.
 */
bool pending_change_set(struct probed_space *space, enum change_kind kind);

/* The same for a change that ends the counting before the user wanted that. If it is set, the
 * recording is marked as incomplete, with this sentence. */
__attribute__((format(printf, 3, 4))) void
pending_change_give_up(struct probed_space *space, enum change_kind kind, const char *format, ...);

/* Returns the change that is about to be carried out. None is pending afterwards. */
enum change_kind pending_change_take(struct probed_space *space);

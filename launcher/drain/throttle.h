/* Keeps a core free for the launcher while more threads make calls than there are cores. Left to
 * itself the kernel would give the launcher one thread's share, and the threads would spend theirs
 * spinning on full rings. So once a thread has had to be held, the busy ones take turns, until none
 * is waiting. Threads that block or make few calls are left alone. */
#pragma once

#include "base/clock.h"
#include "launcher/rings/arena.h"

/* A thread that fills no segment for this long has blocked, or makes too few calls to matter.
 * Others may be waiting for a lock that a held thread has, so its place must not stay empty for
 * long. */
#define THROTTLE_QUIET_NS (150 * NS_PER_US)

struct throttle {
    size_t places; /* How many busy threads may run at once. With 0, one alternates with the
                      launcher. */
    ARRAY(struct ring *) running;
    struct ring *waiting; /* Held, with their rings read. */
};

/* The ring of a held thread has been read. */
void throttle_wait(struct throttle *throttle, struct ring *ring);

/* Interrupts the threads whose turn is over. Returns a held thread whose turn has come, or NULL. */
struct thread *throttle_next(struct throttle *throttle, bool launcher_idle, uint64_t now_ns);

/* The ring is being taken away. */
void throttle_forget(struct throttle *throttle, struct ring *ring);

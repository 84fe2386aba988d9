/* Keeps cores free for the launcher while more threads make calls than there are cores. Left to
 * itself the kernel would give the launcher one thread's share, and the threads would spend theirs
 * spinning on full rings. So once a thread has had to be held in a ptrace stop, busy ones are
 * admitted only to the cores that are not reading rings, each for a quantum, until none is waiting.
 * Threads that block or make few calls are left alone.
 *
 * Under --times, the threads that take turns and would want a core without probes too are rivals.
 * Their number tells how long they would have waited for each other (crowding.h). */
#pragma once

#include "base/clock.h"
#include "launcher/drain/thread_events.h"

/* A thread that fills no segment for this long has blocked, or makes too few calls to matter.
 * Others may be waiting for a lock that a held thread has, so its place must not stay empty for
 * long. */
#define THROTTLE_QUIET_NS (150 * NS_PER_US)

struct throttle {
    size_t core_count;
    ARRAY(struct thread_events *) running;
    struct thread_events *waiting; /* Held, with their rings read. */
    size_t rival_count;            /* Of the threads that have `is_rival`. */
    uint64_t rival_ready_ns;       /* When one of them was last found to be making calls. */
};

/* A new thread that has a ring waits behind those that are waiting already. */
void throttle_add_thread(const struct throttle *throttle, struct thread_events *events);

/* Its ready flag was found set, so it is making calls. */
void throttle_note_ready(struct throttle *throttle, struct thread_events *events, uint64_t now_ns);

/* Stops a running thread, to have it held. */
void throttle_interrupt(struct thread_events *events);

/* Whether a rival has yet to be held. Another kind of stop may have used up its interrupt, and it
 * would count as a rival even if it then blocked. */
bool throttle_awaits_rival(const struct thread_events *events);

/* The ring of a held thread has been read. */
void throttle_wait(struct throttle *throttle, struct thread_events *events);

/* Interrupts the threads whose quantum is over. Returns a held thread to let go on, or NULL.
 * `readers` is how many of the launcher's threads are busy. */
struct thread_events *throttle_next(struct throttle *throttle, size_t readers, uint64_t now_ns);

/* For how long the thread would wait for a core for each unit of its work, if the rivals had all
 * cores to themselves. 0 if it is not one of them. */
double throttle_wait_rate(const struct throttle *throttle, const struct thread_events *events);

/* Whether a rival is held while there are more of them than cores. */
bool throttle_holds_rival(const struct throttle *throttle);

/* Its ring is being taken away. */
void throttle_forget(struct throttle *throttle, struct thread_events *events);

/* A thread as the probes see it: the ring that it writes, and whether it stands in a stub. Every
 * traced thread has one of these. */
#pragma once

#include "launcher/counting/thread_counters.h"
#include "launcher/probes/probed_space.h"

/* A signal on its way to the program, or a handler that has not returned. */
struct delivery {
    target_addr frame;  /* Of the handler, once it runs. */
    target_addr lowest; /* The bottom of the alternate stack that holds it, or 0. */
    target_addr pc, sp; /* What the handler is shown. */
    /* These three are explained in struct stub_departure. `resume` is 0 if it was in no stub. */
    target_addr resume;
    bool displaced;
    uint32_t counted_twice;
    bool is_synchronous;   /* An instruction has raised it, which the handler may want to skip. */
    struct jump_note jump; /* Under --counts. The thread gets it back when the handler returns. */
};

struct probed_thread {
    struct thread *target;
    struct probed_space *space;
    struct thread_events *events;

    /* Only under --counts. */
    struct thread_counters *counters; /* NULL while its calls are not recorded. */
    size_t counter_bytes;             /* Of the ring that it has, or 0 if it has none. */

    /* Owned by plant.c: the maps were read for its loader's request, which needs a stop too. */
    bool waits_in_loader;

    /* Owned by signal_delivery.c. */
    bool delivering; /* It has been resumed with a signal, and will stop again at once. */
    struct delivery delivery;
    ARRAY(struct delivery) handlers; /* Outermost first. */
    uint64_t calls_followed;         /* Its system calls since it last had none of those. */
    struct delivery unfollowed; /* The outermost other handler that may be running, or all zero. */

    struct probed_thread *prev, *next; /* In its space. */
};

/* Loops over the threads of a space that have not ended. */
#define probed_space_each(each, space)                                                             \
    for (struct probed_thread *each = (space)->threads; each; each = each->next)

/* Makes `thread` one of the space's. It has no ring yet. */
void probed_thread_init(struct probed_thread *thread, struct thread *target,
                        struct probed_space *space);

/* It will log no more: replays the rest of its events, and takes it out of its space. */
void probed_thread_end(struct probed_thread *thread);

/* After that. */
void probed_thread_free(struct probed_thread *thread);

/* A fork child goes on inside its parent's calls and signal handlers. */
void probed_thread_inherit(struct probed_thread *child, const struct probed_thread *parent);

/* Points the ring register of a stopped thread at a ring. That is one which nobody reads if the
 * thread is about to be detached, or if there is no room for another. */
void probed_thread_connect(struct probed_thread *thread);

/* The opposite, for a thread that is stopped or gone. It leaves the ring register as it is. */
void probed_thread_disconnect(struct probed_thread *thread);

/* Whether a library has brought more counters than its ring has room for. */
static inline bool probed_thread_lacks_counters(const struct probed_thread *thread)
{
    return thread->counter_bytes && thread->space->counters &&
           thread->counter_bytes < counter_space_bytes(thread->space->counters);
}

/* If so, gives the thread, which is at rest, a larger ring. */
void probed_thread_fit_counters(struct probed_thread *thread);

/* Whether the program has put a value of its own in the stopped thread's ring register. */
bool probed_thread_has_lost_ring_register(struct probed_thread *thread);

/* If it has, or has cleared the register, has the probes taken out of the space and returns true.
 */
bool probed_thread_yields_ring_register(struct probed_thread *thread);

/* Whether the stopped thread is logging an event, and is not waiting for the launcher. */
bool probed_thread_is_logging(struct probed_thread *thread);

/* If the stopped thread is in a stub, gives it the registers of the unpatched program, and empties
 * its ring. False if it is in none. `answered` says that its request has been dealt with. */
bool probed_thread_leave_stub(struct probed_thread *thread, bool answered,
                              struct stub_departure *departure);

/* The same, but it goes on in the stub, from a place where it is writing no event. */
bool probed_thread_settle_in_stub(struct probed_thread *thread, bool answered);

/* All that is being traced, and the lives of its threads and processes. */
#pragma once

#include "launcher/control/features.h"
#include "launcher/drain/drain.h"
#include "launcher/target/stop.h"

/* A new thread whose first stop came before its parent's event. */
struct unclaimed {
    tid_t tid;
    struct stop stop;
};

struct tracer {
    struct thread *threads; /* By tid. */
    struct modules modules;
    struct replay replay;
    struct drain drain;
    struct features features;
    struct delay_costs delay_costs;

    tid_t newest; /* The latest from a clone or an exec, which may not be in `threads` yet. */

    bool follows_children, paused;
    bool attached; /* Its processes outlive the launcher, should that be killed. */
    /* Why all processes are being detached. It becomes a note only if one is still alive then. */
    const char *detaching_because;

    ARRAY(struct unclaimed) unclaimed;
    /* Some space may be waiting for its fate. */
    bool parking;
    /* When to look for threads that are slow to stop, or 0. */
    uint64_t parking_looks_ns;
    /* No thread has a restart_deadline before this. */
    uint64_t next_deadline;
};

struct thread *tracer_find(const struct tracer *tracer, tid_t tid);

/* Takes over one use of `space`. The process lives as long as it has threads. */
struct process *tracer_add_process(struct tracer *tracer, pid_t pid, pid_t parent_pid,
                                   struct space *space, const char *command);

struct thread *tracer_add_thread(struct tracer *tracer, struct process *process, tid_t tid,
                                 enum thread_state state);

/* Records the load addresses of the process's modules that have newly got probes. */
void tracer_record_plantings(struct tracer *tracer, const struct process *process);

/* Whether the program has put a value of its own in the stopped thread's ring register. */
bool tracer_finds_ring_register_taken(struct thread *thread);

/* The same, and if so, has the probes taken out of the thread's space. */
bool tracer_yields_ring_register(struct tracer *tracer, struct thread *thread);

/* Gives a stopped thread a ring, if its space has probes. */
void tracer_connect(struct tracer *tracer, struct thread *thread, target_addr stack);

/* The thread will run no more of the program under this tracer. */
void tracer_end_thread(struct tracer *tracer, struct thread *thread);

/* Ends it if need be, and frees it. */
void tracer_remove_thread(struct tracer *tracer, struct thread *thread);

/* To be called when a thread whose calls were wanted is detached, and so runs on uncounted. */
void tracer_mark_detached(struct tracer *tracer);

/* Loops over the threads that can still run in `in_space`. The present one may be removed. */
#define tracer_each_in(each, tracer, in_space)                                                     \
    for (struct thread *each = (tracer)->threads, *following;                                      \
         each && (following = each->hh.next, true); each = following)                              \
        if (each->process->space == (in_space) && each->state != THREAD_EXITING)

/* Writes what all threads have summed so far. */
void tracer_checkpoint(struct tracer *tracer);

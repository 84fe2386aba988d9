/* All that is being traced: the table of tasks, and the parts of the launcher that they share. Only
 * this folder knows it. */
#pragma once

#include "launcher/control/features.h"
#include "launcher/control/task.h"

/* A new thread whose first stop came before its parent's event. */
struct unclaimed {
    tid_t tid;
    struct stop stop;
};

struct tracer {
    struct task *tasks; /* By tid, and in the order in which they came. */

    struct recording_writer *writer;
    struct modules modules;
    struct replay replay;
    struct drain drain;
    struct prober prober;
    struct features features;
    struct delay_costs delay_costs;

    bool follows_children, paused;
    bool attached; /* Its processes outlive the launcher, should that be killed. */
    /* Why all processes are being detached. It becomes a note only if one is still alive then. */
    const char *detaching_because;

    /* Owned by lifecycle.c. */
    tid_t newest; /* The latest from a clone or an exec, which may not be in `tasks` yet. */
    ARRAY(struct unclaimed) unclaimed;

    /* Owned by all_stop.c: when to look for threads that are slow to stop, or 0. */
    uint64_t slow_look_ns;

    /* Owned by dispatch.c: no thread has to be interrupted before this. */
    uint64_t next_deadline;
};

/* Loops over all tasks. The present one may be removed. */
#define tracer_each(each, tracer)                                                                  \
    for (struct task *each = (tracer)->tasks, *following;                                          \
         each && (following = each->hh.next, true); each = following)

/* The same for those that can still run in the probed space `in_space`. */
#define tracer_each_in(each, tracer, in_space)                                                     \
    tracer_each(each, tracer)                                                                      \
        if (each->probed.space == (in_space) && each->thread.state != THREAD_EXITING)

/* NULL if there is none. */
struct task *tracer_find(const struct tracer *tracer, tid_t tid);

/* Takes over one use of `space`. A task must be added to the process next. */
struct traced_process *tracer_add_process(struct tracer *tracer, pid_t pid, pid_t parent_pid,
                                          struct probed_space *space, const char *command);

struct task *tracer_add_task(struct tracer *tracer, struct traced_process *process, tid_t tid,
                             enum thread_state state);

/* Records the load addresses of the process's modules that have newly got probes. */
void tracer_record_probed_modules(struct tracer *tracer, const struct traced_process *process);

/* The thread will run no more of the program under this tracer. */
void tracer_end_task(struct tracer *tracer, struct task *task);

/* Ends it if need be, and frees it. */
void tracer_remove_task(struct tracer *tracer, struct task *task);

/* Lets a stopped thread go, and frees its task. */
void tracer_detach_task(struct tracer *tracer, struct task *task);

/* To be called when a thread whose calls were wanted is detached, and so runs on uncounted. */
void tracer_mark_detached(struct tracer *tracer);

/* Writes what all threads have summed so far. */
void tracer_checkpoint(struct tracer *tracer);

/* How a feature plugs into the launcher. A feature is a table of callbacks, any of which may be
 * NULL. It keeps its own state, and the core knows it only through this table; control/features.c
 * has the list. No callback runs for an ordinary call or return.
 *
 * To hear of a function, a feature adds a watch (arch/watch.h) in `add_watches`. A watch that logs
 * is heard by a capture listener (replay/shadow_stack.h), and one that requests in `request`. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* The first argument of each is the feature's `state`. */
struct feature_calls {
    /* A module is about to be planned, and has been. Planning marks the watches that have probes.
     */
    void (*add_watches)(void *state, const struct module *module, watch_array *watches);
    void (*module_planned)(void *state, const struct module *module);

    /* The recording has got the load address of a module in some process. */
    void (*mapping_recorded)(void *state, const struct module *module);

    /* A process was started by fork or exec, or was attached to. It may share its space. */
    void (*process_added)(void *state, const struct process *process, const struct code_map *code);
    /* Follows process_added for a fork. */
    void (*process_forked)(void *state, const struct process *child, const struct process *parent);
    /* All its threads have ended. */
    void (*process_removed)(void *state, const struct process *process);

    /* All its threads are stopped, and are about to get probes after a time with none. */
    void (*probes_coming)(void *state, const struct process *process);
    /* Probes were written to the modules that are new in the space. */
    void (*probes_written)(void *state, const struct probed_space *space);

    /* An exec ends the thread and adds it again. */
    void (*thread_added)(void *state, const struct probed_thread *thread);
    /* It has got a shadow stack, which lasts until the thread ends or loses its probes. */
    void (*thread_connected)(void *state, struct thread_events *events);
    /* A signal is about to be passed on to it. Its `delivery` says where it stands. */
    void (*signal_delivered)(void *state, const struct probed_thread *thread,
                             const siginfo_t *info);
    /* It is in its exit stop, whose message is its wait status. A killed thread may have none. */
    void (*thread_exiting)(void *state, struct probed_thread *thread);
    /* At its exit stop if it has one, else after its death or detach. Its space is still open. */
    void (*thread_ended)(void *state, struct thread_events *events);

    /* The last look at a space that has had probes until now. All its events have been replayed.
     * Either it has no threads left and `stopped` is the last, still in its exit stop, or all are
     * stopped and about to be detached. A space that an exec replaces has no such moment. */
    void (*space_ending)(void *state, const struct probed_space *space,
                         const struct thread *stopped);

    /* It has stopped after a thread_interrupt, whoever asked for that. It waits meanwhile, so slow
     * work belongs in `stop_handled`, by when it has as a rule been resumed. */
    void (*thread_interrupted)(void *state, struct thread_events *events, enum stop_kind kind);
    void (*stop_handled)(void *state);

    /* It is stopped at the entry of a watched function. `id` may be another feature's. */
    void (*request)(void *state, struct thread_events *events, uint32_t id);

    /* Called in each round of the loop, unless recording is paused. Returns when it is due again.
     */
    uint64_t (*tick)(void *state, uint64_t now_ns);
    /* The pause is over. */
    void (*recording_resumed)(void *state);

    /* Writes what it has summed since the last call. All rings have been drained. */
    void (*checkpoint)(void *state);
    /* Writes the rest and frees the state. All processes have been removed. */
    void (*finish)(void *state);
};

struct feature {
    const struct feature_calls *calls;
    void *state;
};

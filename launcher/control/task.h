/* A task is a traced thread with all that the launcher's layers keep for it. Each layer is handed
 * only its own part, and the parts point only to those of lower layers. */
#pragma once

#include "launcher/restart/restart.h"
#include "launcher/transparency/guarded_thread.h"

/* The same for a process. It lives as long as it has tasks. */
struct traced_process {
    struct process target;
    struct probed_space *space;
    struct trap_action trap;
    uint64_t limits_ns; /* When its limit on address space was last read. */
};

struct task {
    struct traced_process *process;
    struct thread thread;
    struct restart *restart;
    struct probed_thread probed;
    struct guarded_thread guarded;

    /* Owned by all_stop.c. */
    bool trap_pending; /* It must run on to a probe's signal stop before it can join an all-stop. */
    bool slow_to_stop; /* It is wanted, but in a wait that an interrupt does not end. */
    bool stops_last;   /* It is wanted and was found blocked, so the running threads stop first. */
    bool was_awaited;  /* It has been that slow, so it joins without waiting for the others. */

    UT_hash_handle hh; /* By tid. */
};

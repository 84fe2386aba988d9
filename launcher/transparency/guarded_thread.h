/* What the guards of this folder know of one thread. */
#pragma once

#include "base/kernel.h"
#include "launcher/probes/probed_thread.h"

/* What a process does on SIGTRAP. Owned by own_trap.c. A zeroed one is not known yet. */
struct trap_action {
    bool known;
    struct kernel_sigaction action;
};

struct guarded_thread {
    struct probed_thread *probed;
    struct thread *target;      /* That of `probed`. */
    struct probed_space *space; /* Likewise. */

    /* Owned by own_trap.c. */
    struct trap_action *trap; /* All threads of the process share it. */
    bool blocks_trap;
    bool reset_trap_action; /* A breakpoint has made the kernel do that. */

    /* Owned by other_tracers.c. */
    bool nears_tracer_call; /* A probe has said so. It lasts until a ptrace or a clone has ended. */
    bool is_unwatched;      /* No probe could have said so, at some time since its last call. */
    bool postpones_call;    /* It skips one, and will make it again. */
    int64_t postponed_result; /* What its result register must hold for that. */
    bool nears_untraced_exec; /* It lasts until the thread is detached. */

    /* Owned by memory_limits.c. */
    bool locks_memory; /* It is about to call mlockall, or just has. */
    bool must_shrink_arena;
    size_t arena_allowed; /* By the lowest limit on address space so far, or 0. */

    struct storm *storm; /* Owned by signal_storm.c. A single allocation, or NULL. */
};

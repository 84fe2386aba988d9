/* The time that the profiler takes from a thread, other than in its probes, so that no figure
 * gives it to the program. There are four kinds:
 *
 * - The thread stands in a ptrace stop, also before the launcher has noticed the stop.
 * - It uses CPU time in the kernel to get into a stop and out again.
 * - It spins in the runtime, for room in its ring or for an answer.
 * - It waits for a core that the profiler's work is using.
 *
 * A sample cannot find them. Only the launcher's main thread samples, so not while it is busy
 * with something else, and that is just when threads wait for it. */
#pragma once

#include "base/clock.h"
#include "launcher/target/activity.h"
#include "launcher/target/stop.h"

struct thread;

/* Shorter waits for a core cannot be told from the program's own work between two events. */
#define DELAYS_SHORTEST_CORE_WAIT_NS (50 * NS_PER_US)

/* What is known of the launcher and the machine, for all threads. */
struct delay_costs {
    uint64_t unwatched_ns; /* A stop that came before this has been handled. */
    uint64_t stop_ns;      /* The mean CPU time of a stop, or 0 until one was measured. */
    uint64_t spin_ps;      /* Of one round of spinning, or 0 until it is needed. */
};

struct core_wait {
    uint64_t ns;
    uint64_t for_launcher_ns; /* The part in which the launcher had the core. */
};

struct core_waits {
    struct cpu_use seen;      /* At the last look. */
    uint64_t launcher_cpu_ns; /* Likewise. */
    struct core_wait left;    /* The sum of those that are yet to be found between two events. */
    uint64_t count;
    uint64_t stops, wakings; /* So far: all its stops, and the ends of sleeps that are known. */
    bool overlap;            /* Those up to the next look may have been taken off in another way. */
};

struct delay_sums {
    uint64_t cpu_ns, wall_ns; /* The same delays, by the thread's CPU clock and by the wall's. */
    uint64_t doubtful_ns;     /* Long stops of a thread that may have been waiting anyway. */
};

struct delays {
    struct delay_sums sums; /* What the sampler has not taken yet. */

    uint64_t asked_ns;   /* When a stop was last asked for. */
    uint64_t stopped_ns; /* When its present stop began, or 0 if it is in none. */
    bool was_waiting;    /* That stop woke it from a wait, to which it goes back. */
    struct cpu_use use;  /* At its last stop. */

    /* Of the run that ended in that stop. */
    uint64_t ran_ns;       /* Its CPU time. */
    uint64_t stop_cost_ns; /* The part of that which the stops at its ends have cost. */
    uint64_t awake_ns;     /* For how much of the run it is known not to have been blocked. */
    uint64_t slept_ns;     /* The rest of the run. */

    /* The stops that the program itself has caused, as by a signal or a new thread. */
    uint64_t own_stops;
    uint64_t own_stop_cpu_ns; /* Its CPU clock at the last of them. */

    /* Of the last time that it was resumed. */
    uint64_t resumed_ns;
    target_addr resumed_at;
    bool resumed_to_stop; /* With an interrupt pending. */
    bool after_sample;    /* From a sample's stop. */

    struct core_waits core_waits; /* Only with --times. */
};

/* For a thread that is new to the launcher. */
void delays_start(struct thread *thread);

/* The thread has stopped, and has spun `spins` rounds since its last stop. Call it while
 * `thread->interrupted` still tells whether a stop was asked for. */
void delays_at_stop(struct delay_costs *costs, struct thread *thread, enum stop_kind kind,
                    uint64_t spins);

/* Whether its present stop costs the thread nothing, since it would have been waiting anyway. */
bool delays_stop_is_free(const struct thread *thread);

/* This much of its present stop is a wait that it would have had untraced too. */
void delays_shorten_stop(struct thread *thread, uint64_t ns);

/* Adds its present stop, if any, to the sums. */
void delays_end_stop(struct thread *thread);

/* The same, for a thread that goes back to the program. */
void delays_at_resume(struct thread *thread);

/* After the ptrace request that resumes it. The launcher can lose its core just before that
 * request. True if it has, and the stop lasted until now. */
bool delays_resumed_late(struct thread *thread);

/* Takes the thread's waits for a core that fit between two of its events, `gap_ns` apart.
 * `launcher` is the launcher's own thread. `gaps_are_rare` says that its events have
 * been following each other closely. */
struct core_wait delays_take_core_wait(struct thread *thread, struct activity *launcher,
                                       uint64_t gap_ns, bool gaps_are_rare);

/* The thread has been spinning until now, and may have been waiting for a core meanwhile. */
void delays_spun_until_now(struct thread *thread);

/* All of the thread's events have been replayed, so what is left of its waits fits nowhere. */
void delays_forget_core_waits(struct thread *thread);

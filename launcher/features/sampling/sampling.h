/* The sampler's state. sampler.c keeps its table of threads, tick.c decides whom to stop, and
 * sample.c turns a stop or a wait into time on a stack.
 *
 * At each tick of a timer the sampler polls threads through /proc, and interrupts those that are on
 * a core. A sample is then charged with the time that its thread has used since its last one. A
 * thread that is known not to have moved, as in a long system call, stays: more time is charged to
 * its last place, with no new stop.
 *
 * An interrupt from another core skids: it stops the thread at any system call or page fault that
 * ends in the next few microseconds. So a thread that has many of those is preempted first. */
#pragma once

#include "launcher/features/sampling/locks.h"
#include "launcher/features/sampling/sampler.h"
#include "launcher/features/sampling/timeline.h"
#include "launcher/host/preemption.h"
#include "launcher/stacks/backtrace.h"

struct thread_sampling {
    struct thread *thread;
    const struct probed_thread *probed;
    char name[THREAD_NAME_SIZE], earlier_name[THREAD_NAME_SIZE]; /* Empty until one was read. */

    struct poll_queue *queue;
    uint64_t active_ns;   /* When it was last seen to have run. */
    uint64_t busy_ns;     /* Since when every poll has found it runnable, or 0. */
    uint64_t polled_ns;   /* When it was last looked at. */
    uint64_t blocked_ns;  /* When it was found blocked, or 0. */
    struct cpu_use seen;  /* At the last poll or stop. */
    uint64_t preemptions; /* When last read. */
    bool awaits_stop;     /* The next stop is a sample. */
    bool off_core;        /* It cannot be running unless `seen.arrivals` has gone up. */
    bool saw_stale; /* Its last sample came from a thread that had left its core before the tick. */
    uint64_t core;  /* The one that it last ran on. */
    uint64_t interrupted_ns; /* The tick at which it was last interrupted for a sample. */
    /* The last tick that found it finishing the call of its last sample, or 0, and its CPU clock
     * then. */
    uint64_t stayed_ns, stayed_cpu_ns;
    uint64_t ticks_pending; /* The ticks that have passed while that stop was on its way. */
    uint64_t not_before_ns; /* The earliest time of its next sample. A deep stack puts it off. */

    /* It is preempted for this many more samples. The last one that could skid granted so many. */
    unsigned preempted_samples, preempted_grant;
    uint64_t faults;                         /* Its page faults up to its last poll. */
    uint64_t sampled_faults, sampled_cpu_ns; /* Those and its CPU clock at its last sample. */
    enum preemption_result preemption;       /* That before the stop which it awaits. */

    /* Up to where its time is charged: on its CPU clock, or with --wall on the monotonic one. */
    uint64_t charged_ns;
    uint64_t uncounted_ns; /* With --wall: charged, but less than a sample. */
    bool sampled;          /* Some time has been charged to it. */
    uint64_t own_stops;    /* That of its delays, at its last sample. */
    uint64_t unwatched_ns; /* On the clock of `charged_ns`: the end of a long time with no ticks. */
    struct sample_place place; /* Of its last sample. */
    bool has_place;            /* It is still at `place`. */
    uint64_t place_arrival; /* The arrival on a core after which it goes back to waiting there. */
    target_addr place_sp;   /* Its stack pointer in that wait. */
    target_addr stack_top;  /* Where its stack ended at its last sample, or 0. */

    struct thread_timeline timeline;
    struct sample_place wait_place; /* Without --wall: where it is blocked, if that has a node. */

    struct thread_sampling *prev, *next; /* In `queue`. */
    UT_hash_handle hh;                   /* By thread. */
};

/* Threads that have not run for a while, that run now and then, and that keep running. */
enum {
    QUEUE_IDLE,
    QUEUE_ACTIVE,
    QUEUE_BUSY,
    QUEUE_COUNT
};

struct poll_queue {
    struct thread_sampling *first;
    size_t count;
};

/* A sample between its stop and its unwinding. */
struct capture {
    struct thread_sampling *from; /* NULL if there is none. */
    bool in_stub;                 /* It was doing the work of a probe. */
    bool native;                  /* It is no 32-bit code, so it can be unwound. */
    bool is_unwound, is_whole; /* Its stack was unwound during the stop, and whether to its root. */
    bool delayed; /* It shows one of the delays that are measured, so it counts for nothing. */
    long syscall; /* The one that it was in, or negative. */
    target_addr sp;
    bool waits_again; /* The stop has woken that call, and the kernel will repeat it. */
    uint64_t arguments[BLOCKED_CALL_ARGUMENTS]; /* Of that call. */
    struct cpu_use use;
    uint64_t own_stops, own_stop_cpu_ns; /* Those of its delays. */
    uint64_t ran_on_ns;                  /* The CPU time from the last tick to the stop. */
    uint64_t at_ns, stopped_ns;          /* When it was taken, and when the stop began. */
};

struct sampler {
    struct thread_sampling *threads;
    uint64_t *sample_count;
    struct recording_writer *writer;
    uint64_t period_ns; /* 0: no samples. */
    bool wall;
    bool follows_waits; /* The timeline also gets where threads are blocked or wait for a core. */
    bool may_preempt;   /* Not while calls are timed, since it would lengthen them. */
    uint64_t next_tick_ns;
    uint64_t awake_until_ns; /* The launcher takes no nap before this: a stop is on its way. */
    uint64_t moved_ns;       /* When the launcher last left a core that the program was using. */
    unsigned late_ticks;     /* In a row. */
    unsigned short random_state[3];
    struct poll_queue queues[QUEUE_COUNT];

    ARRAY(struct thread_sampling *) due;        /* The runnable threads of this tick. */
    ARRAY(struct thread_sampling *) to_preempt; /* Of this tick, and at most one for each core. */
    struct preemption preemption;

    struct capture capture;
    struct backtrace backtrace;
    struct stacks *stacks;
    struct timeline timeline;
    struct locks *locks; /* NULL without --wall. */
    uint64_t total_ns;   /* All that was charged. */
    uint64_t missed_ns;  /* The time that no sample stands for. */
};

/* At a stop that was asked for as a sample: copies what the sample needs. */
void sample_capture(struct sampler *sampler, struct thread_sampling *sampling, enum stop_kind kind);

/* Unwinds what was captured, if anything, and charges time to it. The thread may run meanwhile. */
void sample_digest(struct sampler *sampler);

/* Charges the thread's delays so far to the profiler, so that no sample gets their time. */
void sample_delays(struct sampler *sampler, struct thread_sampling *sampling);

/* Charges the thread's time up to now to the place where it still is. */
void sample_stay(struct sampler *sampler, struct thread_sampling *sampling, uint64_t now_ns);

/* The same for a thread that is on a core, finishing the system call that its last sample cut
 * short. The rest of the charge comes with sample_confirm_stay, once the thread has stopped again.
 */
void sample_stay_in_call(struct sampler *sampler, struct thread_sampling *sampling);
void sample_confirm_stay(struct sampler *sampler, struct thread_sampling *sampling);

/* Finds the place of a blocked thread without waking it. False if that takes a stop. */
bool sample_blocked(struct sampler *sampler, struct thread_sampling *sampling);

/* Without --wall: gives the timeline the wait of a thread that was found blocked. `is_new` says
 * that it has run since the poll before. */
void sample_wait(struct sampler *sampler, struct thread_sampling *sampling, bool is_new);

/* The sampler's state, shared by sampler.c, which decides whom to stop, and sample.c, which turns
 * a stop or a wait into time on a stack. */
#pragma once

#include "launcher/sampling/backtrace.h"
#include "launcher/sampling/sampler.h"
#include "launcher/sampling/stacks.h"

struct thread_sampling {
    struct thread *thread;
    char name[THREAD_NAME_SIZE];

    struct poll_queue *queue;
    uint64_t active_ns;   /* When it was last seen to have run. */
    uint64_t busy_ns;     /* Since when every poll has found it runnable, or 0. */
    uint64_t polled_ns;   /* When it was last looked at. */
    uint64_t blocked_ns;  /* When it was found blocked, or 0. */
    struct cpu_use seen;  /* At the last poll or stop. */
    uint64_t preemptions; /* When last read. */
    bool requested;       /* The next stop is a sample. */
    bool off_core;        /* It cannot be running unless `seen.arrivals` has gone up. */
    bool saw_stale; /* Its last sample came from a thread that had left its core before the tick. */
    uint64_t core;
    uint64_t requested_ns;
    /* The last tick that found it finishing the call of its last sample, or 0, and its CPU clock
     * then. */
    uint64_t stayed_ns, stayed_cpu_ns;
    uint64_t ticks_pending; /* The ticks that have passed while that stop was on its way. */
    uint64_t not_before_ns;

    /* Up to where its time is charged: on its CPU clock, or with --wall on the monotonic one. */
    uint64_t charged_ns;
    uint64_t uncounted_ns; /* With --wall: charged, but less than a sample. */
    bool sampled;
    bool unwatched;         /* Since then, there was a long time with no ticks. */
    struct place place;     /* Of its last sample. */
    bool has_place;         /* And it is still there. */
    uint64_t place_arrival; /* The arrival on a core after which it goes back to waiting there. */
    target_addr stack_top;

    struct thread_sampling *prev, *next;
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
    bool in_stub, native;
    bool is_unwound, is_whole; /* Its stack was unwound during the stop, and whether to its root. */
    bool delayed; /* It shows one of the delays that are measured, so it counts for nothing. */
    long syscall;
    struct cpu_use use;
    uint64_t ran_on_ns;         /* The CPU time from the last tick to the stop. */
    uint64_t at_ns, stopped_ns; /* When it was taken, and when the stop began. */
};

struct sampler {
    uint64_t sample_count;
    struct modules *modules;
    uint64_t period_ns; /* 0: no samples. */
    bool wall;
    uint64_t next_tick_ns, awake_until_ns, moved_ns;
    unsigned late_ticks; /* In a row. */
    unsigned short random_state[3];
    struct poll_queue queues[QUEUE_COUNT];

    ARRAY(struct thread_sampling *) due; /* The runnable threads of this tick. */

    struct capture capture;
    struct backtrace backtrace;
    struct stacks *stacks;
    struct source_lines lines;
    uint64_t total_ns;  /* All that was charged. */
    uint64_t missed_ns; /* The time that no sample stands for. */
};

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

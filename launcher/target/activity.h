/* What a thread is doing, as /proc tells without disturbing it. */
#pragma once

#include "base/types.h"

#define THREAD_NAME_SIZE 64
#define BLOCKED_CALL_ARGUMENTS 3

/* A time at which the thread was found blocked. */
struct seen_wait {
    uint64_t ns;       /* On the monotonic clock, or 0. */
    uint64_t arrivals; /* The thread's cpu_use.arrivals at that time. */
    uint64_t sleeps;   /* Its activity_sleeps at that time, or 0 if they have not been read. */
};

/* One thread's files in /proc. Those that the sampler reads at every tick are kept open. */
struct activity {
    pid_t pid;
    tid_t tid;
    int schedstat_fd, stat_fd;
    struct seen_wait wait;
};

struct cpu_use {
    /* Its CPU time. This is exact while the thread is off its core. While it is on one, this lags
     * by up to a period of the kernel's timer interrupt. */
    uint64_t ns;
    uint64_t waited_ns; /* How long it has waited for a core, up to its last arrival. */
    uint64_t arrivals;  /* How often it was put on a core. 0 if the kernel does not tell. */
};

struct run_state {
    bool runnable; /* On a core, or waiting for one. */
    bool stopped;  /* In a ptrace stop. */
    uint64_t core;
    uint64_t faults;     /* The page faults so far that needed no disk. */
    uint64_t started_ns; /* By CLOCK_BOOTTIME. */
    char name[THREAD_NAME_SIZE];
};

struct blocked_call {
    long number; /* -1 if it waits outside a system call, as for a page. */
    uint64_t arguments[BLOCKED_CALL_ARGUMENTS]; /* The first ones, if it is in a call. */
    target_addr sp, pc;
};

struct activity activity_of(pid_t pid, tid_t tid);
void activity_close(struct activity *activity);

struct cpu_use activity_cpu_use(struct activity *activity);

/* False if the thread is gone. */
bool activity_run_state(struct activity *activity, struct run_state *out);

/* Whether it is on a core or waiting for one. */
bool activity_is_runnable(struct activity *activity);

/* False if the thread is not blocked, or may not be looked at. */
bool activity_blocked_call(const struct activity *activity, struct blocked_call *out);

/* The thread has been found blocked at `now_ns`, after that many arrivals on a core. */
void activity_note_blocked(struct activity *activity, uint64_t now_ns, uint64_t arrivals);

/* For a thread that a stop has woken from a blocking call: a time at which it was already found
 * blocked in that call. 0 if none is known. */
uint64_t activity_blocked_since(struct activity *activity);

/* When it last ran, in milliseconds on the scheduler's clock of its core, or 0 if the kernel does
 * not tell. */
double activity_last_run_ms(const struct activity *activity);

/* How often it has blocked or stopped. */
uint64_t activity_sleeps(const struct activity *activity);

/* How often it lost its core against its will. */
uint64_t activity_preemptions(const struct activity *activity);

/* What a thread is doing, as /proc tells without disturbing it. */
#pragma once

#include "base/types.h"

#define THREAD_NAME_SIZE 64

/* A time at which the thread was found blocked. */
struct seen_wait {
    uint64_t ns;       /* On the monotonic clock, or 0. */
    uint64_t arrivals; /* Those of its struct cpu_use. */
};

/* Keeps the files open that are read on every tick. */
struct activity {
    pid_t pid;
    tid_t tid;
    int schedstat_fd, stat_fd;
    struct seen_wait wait; /* Whoever polls the thread notes here what it finds. */
};

struct cpu_use {
    /* Exact while the thread is off its core, and up to a scheduler tick behind while on it. */
    uint64_t ns;
    uint64_t waited_ns; /* For a core, up to its last arrival. */
    uint64_t arrivals;  /* How often it was put on a core. 0 if the kernel does not tell. */
};

struct run_state {
    bool runnable; /* On a core, or waiting for one. */
    bool stopped;  /* In a ptrace stop. */
    uint64_t core;
    uint64_t started_ns; /* By CLOCK_BOOTTIME. */
    char name[THREAD_NAME_SIZE];
};

struct blocked_call {
    long number; /* -1 if it waits outside a system call, as for a page. */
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

/* For a thread that a stop has woken: the latest time at which that wait can have begun, as far as
 * `wait` tells. Otherwise 0. */
uint64_t activity_blocked_since(struct activity *activity);

/* When it last ran, by its core's own clock, or 0 if the kernel does not tell. */
double activity_last_run(const struct activity *activity);

/* How often it lost its core against its will. */
uint64_t activity_preemptions(const struct activity *activity);

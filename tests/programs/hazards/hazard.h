/* What the hazard programs share. Each one checks its own behaviour, prints on stdout only what is
 * the same in every run, and states on stderr the arcs that a profile of this run must hold. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A weak function may be replaced at link time, so no compiler inlines, clones or drops a call. */
#ifdef __cplusplus
#define PROBED extern "C" __attribute__((noinline, weak))
#else
#define PROBED __attribute__((noinline, weak))
#endif

/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            dprintf(2, "%s:%d: not true: %s (errno %d)\n", __FILE__, __LINE__, #condition, errno); \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

/* Callers other than a function's name. */
#define NOBODY "-"                  /* None: a signal handler, or a fiber's first function. */
#define VIA_LIBC(caller) "~" caller /* `caller`, or a function of libc where libc is probed. */
#define ANYBODY "*"                 /* Only the count is known. */
#define IF_PROBED "?"               /* The same, for code that may be left to the samples. */

/* Statements about one arc add up, also across processes. A callee that is named has no arcs but
 * those stated. */
static inline void expect(const char *caller, const char *callee, long calls)
{
    dprintf(2, "expect %s %s %ld\n", caller, callee, calls);
}

/* A loop count, made smaller where every call costs a ptrace stop. */
static inline long scaled(long count)
{
    return getenv("HAZARD_SLOW") ? count / 50 + 1 : count;
}

static inline double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof(action));
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void mask_signal(int how, int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

static inline pthread_t start_thread_at(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

/* The child's exit status, or 128 and the signal that ended it. */
static inline int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Its callers show which frame the profiler believes to be on top. */
PROBED long leaf(long value)
{
    STAY();
    return value + 1;
}

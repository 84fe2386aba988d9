/* What a wait status means. */
#pragma once

#include "base/types.h"

enum stop_kind {
    STOP_DIED, /* Exited or killed. Not a stop. */
    STOP_EXITING,
    STOP_SIGNAL,    /* A signal is about to be delivered. */
    STOP_INTERRUPT, /* PTRACE_INTERRUPT, a new thread's first stop, or the end of a group stop. */
    STOP_GROUP,     /* Job control. */
    STOP_SYSCALL,
    STOP_CLONE, /* It made a thread or a process. */
    STOP_EXEC,
};

struct stop {
    enum stop_kind kind;
    int signal;      /* For STOP_SIGNAL and STOP_GROUP, and for STOP_DIED if one was the cause. */
    int exit_status; /* For STOP_DIED, as a shell gives it. */
};

struct stop stop_classify(int wait_status);

/* PTRACE_SEIZE with the options that stop_classify expects. False, with errno, on failure. */
bool stop_seize(tid_t tid, bool dies_with_launcher);

/* Whether the launcher traces the thread, which may have died and not been waited for. */
bool stop_is_tracee(tid_t tid);

/* A launcher that inherits an ignored SIGCHLD would hear of no stop. Call it after the program has
 * been forked, so that the program inherits it too. */
void stop_ask_for_signals(void);

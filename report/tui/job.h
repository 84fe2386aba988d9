/* Work on another thread, so that keys are answered while it runs. Only the thread that started a
 * job may call these. */
#pragma once

#include <pthread.h>

#include "base/types.h"

/* A zeroed one is idle. It must not move while it is busy. */
struct job {
    bool is_busy; /* Started, and not yet collected. */

    /* The rest is private. */
    void (*work)(void *context);
    void *context;
    int wake_fd;
    pthread_t thread;
    bool has_thread;
    _Atomic bool is_done;
};

/* The eventfd `wake_fd` becomes readable when the work is done. */
void job_start(struct job *job, void (*work)(void *context), void *context, int wake_fd);

/* True once for each job, when its work is done. */
bool job_collect(struct job *job);

/* Waits until the job is idle. */
void job_wait(struct job *job);

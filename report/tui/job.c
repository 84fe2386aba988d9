#include "report/tui/job.h"

#include <signal.h>
#include <sys/eventfd.h>

static void *run(void *argument)
{
    struct job *job = argument;
    job->work(job->context);
    job->is_done = true;
    (void)eventfd_write(job->wake_fd, 1);
    return NULL;
}

void job_start(struct job *job, void (*work)(void *context), void *context, int wake_fd)
{
    *job = (struct job){.is_busy = true, .work = work, .context = context, .wake_fd = wake_fd};
    /* Signals go to the thread that draws, but for this one's own faults. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    job->has_thread = pthread_create(&job->thread, NULL, run, job) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!job->has_thread)
        run(job);
}

void job_wait(struct job *job)
{
    if (job->is_busy && job->has_thread)
        pthread_join(job->thread, NULL);
    job->is_busy = false;
}

bool job_collect(struct job *job)
{
    if (!job->is_busy || !job->is_done)
        return false;
    job_wait(job);
    return true;
}

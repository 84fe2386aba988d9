/* A parent sees its child stop and continue, and the child stays stopped meanwhile. */
#include "hazard.h"

static volatile struct {
    long calls;
    bool finish;
} * shared;

PROBED void *count(void *unused)
{
    while (!shared->finish)
        shared->calls = leaf(shared->calls);
    return NULL;
}

static void await_progress(void)
{
    for (long before = shared->calls; shared->calls == before;)
        usleep(200);
}

int main(void)
{
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        /* The kernel discards the terminal's stop signals in an orphaned process group. */
        setpgid(0, 0);
        signal(SIGTSTP, SIG_DFL);
        signal(SIGTTIN, SIG_DFL);
        join(start_thread_at(count, NULL));
        _exit(7);
    }
    const int stops[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGSTOP};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        int status;
        await_progress();
        kill(child, stops[i]);
        CHECK(waitpid(child, &status, WUNTRACED) == child);
        CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == stops[i]);
        long calls = shared->calls;
        usleep(10000);
        CHECK(shared->calls == calls);
        kill(child, SIGCONT);
        CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    }
    shared->finish = true;
    CHECK(status_of(child) == 7);
    expect("count", "leaf", shared->calls);
}

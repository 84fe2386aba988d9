/* A target to attach to. Each of its threads waits for three seconds in a call that the kernel does
 * not resume. It says "ready PID", and at the end how many milliseconds late each one was. */
#include "hazards/hazard.h"

#include <sys/epoll.h>
#include <sys/prctl.h>

enum {
    WAIT_SECONDS = 3
};

static void *wait_in(void *call)
{
    sigset_t none;
    sigemptyset(&none);
    double start = seconds();
    if (strcmp(call, "epoll_wait") == 0)
        CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, WAIT_SECONDS * 1000) == 0);
    else
        CHECK(sigtimedwait(&none, NULL, &(struct timespec){WAIT_SECONDS}) < 0 && errno == EAGAIN);
    double late = seconds() - start - WAIT_SECONDS;
    CHECK(late >= 0);
    dprintf(STDOUT_FILENO, "late %d\n", (int)(late * 1000));
    return NULL;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t other = start_thread_at(wait_in, "sigtimedwait");
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    wait_in("epoll_wait");
    join(other);
}

/* Waits in epoll_wait, which no stop may make fail. It says "ready", and at SIGTERM "ok". */
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, signalfd(-1, &awaited, 0), &event);

    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    while (epoll_wait(poller, &event, 1, -1) != 1)
        dprintf(STDOUT_FILENO, "failed\n");
    dprintf(STDOUT_FILENO, "ok\n");
}

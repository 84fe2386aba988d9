/* After PR_SET_DUMPABLE 0 an ordinary user can open none of the program's /proc files. */
#include "hazard.h"

#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    leaf(0);
    STAY();
}

PROBED void *count(void *calls)
{
    for (long i = 0; i < (long)calls;)
        i = leaf(i);
    raise(SIGUSR1);
    return NULL;
}

static int wait_through_ignored_signals(void)
{
    signal(SIGALRM, SIG_IGN);
    ualarm(2000, 2000);
    return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 20);
}

int main(void)
{
    long calls = scaled(1000000);
    handle(SIGUSR1, on_signal, 0);
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    join(start_thread_at(count, (void *)calls));
    void *library = dlopen("./lib/libfirst.so", RTLD_NOW);
    CHECK(library && ((long (*)(long))dlsym(library, "first_work"))(0) == 102);
    pid_t child = fork();
    count((void *)calls);
    if (child == 0) {
        CHECK(wait_through_ignored_signals() == 0);
        _exit(2);
    }
    CHECK(status_of(child) == 2 && prctl(PR_GET_DUMPABLE) == 0);
    expect("count", "leaf", 3 * calls);
    expect("on_signal", "leaf", 3);
    expect(IF_PROBED, "first_work", 1);
}

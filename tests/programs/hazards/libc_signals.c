/* setuid signals every thread behind the program's back, while it profiles itself with SIGPROF. */
#include "hazard.h"

#include <sys/time.h>

enum {
    THREADS = 2
};

static _Atomic long ticks;
static _Atomic bool stop;

PROBED void on_tick(int number, siginfo_t *info, void *context)
{
    leaf(0);
    ticks++;
}

PROBED void *spin(void *unused)
{
    long calls = 0;
    while (!stop)
        calls = leaf(calls);
    return (void *)calls;
}

int main(void)
{
    handle(SIGPROF, on_tick, SA_RESTART);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread_at(spin, NULL);
    for (int i = 0; i < 10 || ticks < 10; i++)
        CHECK(setuid(getuid()) == 0);
    stop = true;
    for (int i = 0; i < THREADS; i++)
        expect("spin", "leaf", (long)join(threads[i]));
    mask_signal(SIG_BLOCK, SIGPROF);
    expect(NOBODY, "on_tick", ticks);
    expect("on_tick", "leaf", ticks);
}

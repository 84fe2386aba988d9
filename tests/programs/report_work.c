/* A known split of calls and time over two named threads and a child. Defining SLOW makes one line
 * of one function cost far more; EXTRA adds calls. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SLOW
#define SLOW 1
#endif
#ifndef EXTRA
#define EXTRA 0
#endif

#define KEEP __attribute__((noipa))

static volatile unsigned long sink;

KEEP void leaf(void)
{
    sink++;
}

KEEP void steady(void)
{
    for (long i = 0; i < 100000; i++)
        sink += i;
}

KEEP void suspect(void)
{
    unsigned long value = sink;
    // clang-format off
    for (long i = 1; i < 100 * SLOW; i++) value = value / i + 0x123456789 * i; /* the slow line */
    // clang-format on
    sink = value;
}

KEEP void round_of_work(void)
{
    for (int i = 0; i < 10 + EXTRA; i++)
        leaf();
    steady();
    suspect();
    sink++;
}

KEEP void *helper(void *unused)
{
    pthread_setname_np(pthread_self(), "the helper");
    for (int i = 0; i < 7; i++)
        leaf();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        leaf();
        _exit(0);
    }
    wait(NULL);
    for (int i = 0; i < 500; i++)
        round_of_work();
    usleep(50000);
    return 0;
}

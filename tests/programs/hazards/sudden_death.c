/* Every call up to an abrupt end is counted. */
#include "hazard.h"

PROBED void die(const char *how)
{
    if (strcmp(how, "kill") == 0)
        kill(getpid(), SIGKILL);
    if (strcmp(how, "fault") == 0)
        *(volatile int *)8 = 0;
    _exit(3);
}

PROBED void *count(void *calls)
{
    for (long i = 0; i < (long)calls;)
        i = leaf(i);
    return NULL;
}

static pthread_barrier_t counted;

PROBED void *bystander(void *calls)
{
    count(calls);
    pthread_barrier_wait(&counted);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    long calls = scaled(123457);
    expect("count", "leaf", 2 * calls);
    expect("main", "die", 1);
    pthread_barrier_init(&counted, NULL, 2);
    start_thread_at(bystander, (void *)calls);
    pthread_barrier_wait(&counted);
    count((void *)calls);
    die(argv[1]);
}

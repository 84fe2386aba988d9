/* Waits in three ways, and prints how often the longest wait was woken. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "burn.h"

static int ends[2];

static long wakings(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

NOINLINE static void *reader(void *unused)
{
    char byte;
    long before = wakings();
    if (read(ends[0], &byte, 1) == 1)
        printf("%ld\n", wakings() - before);
    return unused;
}

NOINLINE static void sleeper(void)
{
    usleep(300000);
    KEEP_FRAME();
}

NOINLINE static void poller(void)
{
    poll(NULL, 0, 150);
    KEEP_FRAME();
}

NOINLINE static void worker(void)
{
    for (int64_t end = now(CLOCK_MONOTONIC) + 100 * MS; now(CLOCK_MONOTONIC) < end;)
        spin(20000);
}

int main(void)
{
    pthread_t thread;
    if (pipe(ends) != 0 || pthread_create(&thread, NULL, reader, NULL) != 0)
        return 1;
    sleeper();
    poller();
    worker();
    return write(ends[1], "", 1) != 1 || pthread_join(thread, NULL) != 0;
}

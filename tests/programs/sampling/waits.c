/* Waits in three ways, and computes. Prints how long each took, and how often it was woken. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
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

static void measure(const char *name, void (*function)(void))
{
    long before = wakings();
    int64_t start = now(CLOCK_MONOTONIC);
    function();
    printf("%s %ld %ld\n", name, now(CLOCK_MONOTONIC) - start, wakings() - before);
}

NOINLINE static void reader(void)
{
    char byte;
    if (read(ends[0], &byte, 1) != 1)
        abort();
}

static void *read_in_thread(void *unused)
{
    measure("reader", reader);
    return unused;
}

NOINLINE static void sleeper(void)
{
    usleep(400000);
    KEEP_FRAME();
}

NOINLINE static void poller(void)
{
    poll(NULL, 0, 300);
    KEEP_FRAME();
}

NOINLINE static void worker(void)
{
    for (int64_t end = now(CLOCK_MONOTONIC) + 500 * MS; now(CLOCK_MONOTONIC) < end;)
        spin(20000);
}

int main(void)
{
    pthread_t thread;
    if (pipe(ends) != 0 || pthread_create(&thread, NULL, read_in_thread, NULL) != 0)
        return 1;
    measure("sleeper", sleeper);
    measure("poller", poller);
    measure("worker", worker);
    return write(ends[1], "", 1) != 1 || pthread_join(thread, NULL) != 0;
}

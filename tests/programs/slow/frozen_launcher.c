/* Freezes its parent, the launcher, for a second, and meanwhile makes more calls than any ring
 * holds. It says whether one of its requests was held up by that. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define REQUESTS 5000
#define STEPS 1000
#define HELD_UP_NS 500000000

static volatile long sink;
static volatile int is_frozen, is_ready;

static inline __attribute__((always_inline)) long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static void step(void)
{
    sink++;
}

KEEP static void request(void)
{
    for (int i = 0; i < STEPS; i++)
        step();
    sink++;
}

static void *freeze(void *unused)
{
    while (!is_ready)
        usleep(1000);
    kill(getppid(), SIGSTOP);
    is_frozen = 1;
    sleep(1);
    kill(getppid(), SIGCONT);
    return unused;
}

int main(void)
{
    pthread_t freezer;
    pthread_create(&freezer, NULL, freeze, NULL);
    is_ready = 1;
    while (!is_frozen)
        usleep(1000);
    for (int i = 0; i < REQUESTS; i++) {
        long start = now_ns();
        request();
        if (now_ns() - start >= HELD_UP_NS)
            puts("a request was held up");
    }
    return pthread_join(freezer, NULL);
}

/* Takes turns between a brief sleep, which can end during a stop, and a long one. Prints the wall
 * time of the brief ones, in nanoseconds. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "burn.h"

#define ROUNDS 150

NOINLINE static void brief(void)
{
    nanosleep(&(struct timespec){0, 150 * US}, NULL);
}

/* Its frame is the larger, so that the two sleeps have different stack pointers. */
NOINLINE static void lengthy(void)
{
    struct timespec times[4] = {{0, 5 * MS}};
    nanosleep(times, NULL);
}

int main(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    int64_t brief_ns = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = now(CLOCK_MONOTONIC);
        brief();
        brief_ns += now(CLOCK_MONOTONIC) - start;
        lengthy();
    }
    printf("%" PRId64 "\n", brief_ns);
    return 0;
}

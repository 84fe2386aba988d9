/* Eight threads go back and forth between tiny calls and `computing`, which makes none. Prints the
 * CPU time and the wall time of `computing` over all threads, in nanoseconds. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "sampling/burn.h"

#define THREADS 8
#define ROUNDS 40
#define CALLS 20000

static _Atomic int64_t cpu_ns, wall_ns;

NOINLINE static void tiny(void)
{
    KEEP_FRAME();
}

NOINLINE static void computing(void)
{
    burn(1 * MS);
}

static void *run(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int call = 0; call < CALLS; call++)
            tiny();
        int64_t wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_THREAD_CPUTIME_ID);
        computing();
        cpu_ns += now(CLOCK_THREAD_CPUTIME_ID) - cpu;
        wall_ns += now(CLOCK_MONOTONIC) - wall;
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%" PRId64 " %" PRId64 "\n", (int64_t)cpu_ns, (int64_t)wall_ns);
    return 0;
}

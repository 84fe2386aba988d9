/* dense_calls THREADS: each thread makes many tiny calls in `calling`. Then it makes none in
 * `computing`, which takes eight times as long as those calls do without probes. */
#include <pthread.h>
#include <stdlib.h>

#include "sampling/burn.h"

#define MAX_THREADS 8
#define ALL_CALLS 16000000

static long calls;
static int64_t unprobed_ns;

#define DEFINE_CALLS(caller, callee)                                                               \
    NOINLINE static void callee(void)                                                              \
    {                                                                                              \
        __asm__ volatile("# " #callee);                                                            \
    }                                                                                              \
    NOINLINE static void caller(void)                                                              \
    {                                                                                              \
        for (long left = calls; left; left--)                                                      \
            callee();                                                                              \
    }

DEFINE_CALLS(calling, tiny)
DEFINE_CALLS(unprobed_calling, unprobed_tiny)

NOINLINE static void computing(void)
{
    burn(8 * unprobed_ns);
}

static void *run(void *unused)
{
    calling();
    computing();
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    calls = ALL_CALLS / count;
    int64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    unprobed_calling();
    unprobed_ns = now(CLOCK_THREAD_CPUTIME_ID) - start;

    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

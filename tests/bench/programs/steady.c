/* steady THREADS: starts that many idle threads, then does a fixed amount of work. It writes the
 * nanoseconds that the work took to the file "ns". */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../programs/sampling/burn.h"

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        if (pthread_create(&thread, NULL, idle, NULL) != 0)
            return 1;
    int64_t start = now(CLOCK_MONOTONIC);
    spin(1000000000);
    int64_t took = now(CLOCK_MONOTONIC) - start;
    FILE *file = fopen("ns", "w");
    return !file || fprintf(file, "%" PRId64 "\n", took) < 0 || fclose(file) != 0;
}

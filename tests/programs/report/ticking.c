/* ticking MILLISECONDS: two threads recurse, compute and nap for that long, inside calls that stay
 * open all along. With 0, they go on until the file "stop" exists. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static long ticks;

KEEP static long fibonacci(int n)
{
    volatile long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sum;
}

KEEP static void tick(int n)
{
    fibonacci(n);
    usleep(1000);
}

KEEP static void *run(void *size)
{
    for (long i = 0; ticks ? i < ticks : access("stop", F_OK) != 0; i++)
        tick(*(int *)size + (int)(i % 3));
    return NULL;
}

int main(int argc, char **argv)
{
    ticks = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, &(int){5}))
        return 1;
    run(&(int){12});
    return pthread_join(thread, NULL);
}

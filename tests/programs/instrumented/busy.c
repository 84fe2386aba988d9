/* Runs threads and a fork child through instrumented code, long enough for profiling timers. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static long rounds;

__attribute__((noinline)) long leaf(long n)
{
    __asm__ volatile("" : "+r"(n));
    return n + 1;
}

__attribute__((noinline)) long middle(long n)
{
    return leaf(leaf(n)) + 1;
}

__attribute__((noinline)) void *work(void *result)
{
    long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum = middle(sum);
    *(long *)result = sum;
    return NULL;
}

int main(int argc, char **argv)
{
    long sums[2] = {0};
    rounds = atol(argv[1]);
    pthread_t thread;
    if (argc > 2) {
        pthread_create(&thread, NULL, work, &sums[1]);
        if (fork() == 0) {
            work(&sums[0]);
            _exit(0);
        }
    }
    work(&sums[0]);
    if (argc > 2) {
        pthread_join(thread, NULL);
        wait(NULL);
    }
    printf("%ld\n", sums[0] + sums[1]);
    return 0;
}

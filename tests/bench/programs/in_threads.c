/* PROGRAM THREADS [ARG]...: runs a workload's main in each of so many threads. To be linked with
 * the workload and with --wrap=main. */
#include <pthread.h>
#include <stdlib.h>

int workload_main(int argc, char **argv) __asm__("__real_main");
int main_in_threads(int argc, char **argv) __asm__("__wrap_main");

static int argument_count;

static void *work(void *arguments)
{
    if (workload_main(argument_count, arguments))
        exit(1);
    return NULL;
}

int main_in_threads(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 1;
    pthread_t threads[count];
    argument_count = argc - 1;
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, argv + 1))
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

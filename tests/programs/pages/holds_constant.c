/* A thread computes with the address just past the code in an argument register, as if that were a
 * string, until the tracer has left. Prints how often it was stopped. */
#include "traced.h"

#include <sys/resource.h>

#include "machine.h"

extern char etext[];

static volatile int done;

static void *compute(void *unused)
{
    while (!done) {
        register char *argument __asm__(BY_MACHINE("rdi", "x0")) = etext + 16;
        __asm__ volatile(BY_MACHINE("pause", "isb") : : "r"(argument));
    }
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    printf("%ld\n", usage.ru_nvcsw);
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, compute, NULL) == 0);
    while (is_traced())
        usleep(1000);
    done = 1;
    pthread_join(thread, NULL);
}

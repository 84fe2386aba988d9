/* Allocates in a function that is inlined. With an argument, it also spends time there. */
#include <stdlib.h>

static void *volatile kept;
static volatile long total;

__attribute__((always_inline)) static inline void reserve(long rounds)
{
    kept = malloc(64); /* In reserve */
    for (long i = 0; i < rounds; i++)
        total += i;
}

__attribute__((noinline)) void fill(long rounds)
{
    reserve(rounds); /* In fill */
}

int main(int argc, char **argv)
{
    (void)argv;
    fill(argc > 1 ? 300000000 : 1);
    return 0;
}

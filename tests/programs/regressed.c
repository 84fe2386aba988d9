/* regressed MILLISECONDS BLOCKS: computes for that much CPU time, and allocates that many blocks.
 * Its calls are the same whatever the time. */
#include <stdlib.h>
#include <time.h>

static void *volatile block;

__attribute__((noinline)) void compute(long milliseconds)
{
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 1;
    compute(strtol(argv[1], NULL, 10));
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        block = malloc(100);
        free(block);
    }
    return 0;
}

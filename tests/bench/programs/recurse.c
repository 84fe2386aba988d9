/* recurse DEPTH: goes that deep and back, a hundred times. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static long descend(long depth)
{
    if (!depth)
        return 0;
    long below = descend(depth - 1);
    __asm__("" : "+r"(below)); /* Keeps the compiler from making a loop of it. */
    return below + 1;
}

int main(int argc, char **argv)
{
    long sum = 0;
    for (int i = 0; i < 100; i++)
        sum += descend(argc > 1 ? atol(argv[1]) : 1);
    printf("%ld\n", sum);
}

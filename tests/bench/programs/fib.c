/* fib N: nothing but calls. Built without inlining, it makes 2 fib(N + 1) - 1 of them. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static long fib(long n)
{
    if (n < 2)
        return n;
    long sum = fib(n - 1) + fib(n - 2);
    __asm__("" : "+r"(sum)); /* Keeps the compiler from turning one of the calls into a loop. */
    return sum;
}

int main(int argc, char **argv)
{
    printf("%ld\n", fib(argc > 1 ? atol(argv[1]) : 10));
}

/* Inlined, cloned, recursive and uninstrumented functions, each called a known number of times. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINED static inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))
#define PLAIN __attribute__((noinline, no_instrument_function))

static volatile int sink;
static jmp_buf back;

INLINED void inner(int n)
{
    sink += n;
}

INLINED void outer(int n)
{
    inner(n);
    inner(n + 1);
}

CALLED void leaf(void)
{
    sink++;
}

CALLED static void cloned(int unused, int factor)
{
    (void)unused;
    sink *= factor;
}

static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

PLAIN void plain(void)
{
    outer(1);
    leaf();
    sink++;
}

PLAIN void plain_tail_call(void)
{
    sink++;
    leaf();
}

PLAIN void wide(long a, long b, long c, long d, long e, long f, long g, long h)
{
    sink += (int)(a + b + c + d + e + f + g + h);
}

INLINED void after_wide(void)
{
    plain_tail_call();
    leaf();
}

CALLED void dive(int depth)
{
    if (sink != -1 && !depth)
        longjmp(back, 1);
    if (depth)
        dive(depth - 1);
    sink++;
}

INLINED void start_dive(void)
{
    dive(3);
}

CALLED void jumper(void)
{
    if (!setjmp(back))
        start_dive();
    leaf();
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 10;
    for (int i = 0; i < rounds; i++) {
        outer(i);
        cloned(i, 3);
        plain();
        wide(i, i, i, i, i, i, i, i);
        after_wide();
        jumper();
        sink = 0;
    }
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    printf("%d %d\n", fib(15 + sink), pair[0]);
    return 0;
}

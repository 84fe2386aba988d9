/* Jumps to an older frame that the compiler writes out itself, with no call of longjmp. */
#include <stdio.h>

#define PROBED __attribute__((noinline))

enum {
    ROUNDS = 1000
};

static volatile int total;
static void *buffer[5];
static void **volatile current = buffer;

PROBED int leaf(int value)
{
    return total += value;
}

PROBED void throw_global(void)
{
    __builtin_longjmp(buffer, 1);
}

PROBED void throw_indirect(void)
{
    __builtin_longjmp(current, 1);
}

PROBED int catch_jump(int round)
{
    if (__builtin_setjmp(buffer))
        return leaf(1) + 1;
    (round % 2 ? throw_global : throw_indirect)();
    return 0;
}

#ifdef __clang__
PROBED int catch_goto(int round)
{
    return leaf(round) + 1;
}
#else
PROBED int catch_goto(int round)
{
    __label__ out;
    PROBED void outer(void)
    {
        PROBED void inner(void)
        {
            if (leaf(round))
                goto out;
        }
        inner();
        total++;
    }
    outer();
out:
    return leaf(round) + 1;
}
#endif

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        total += catch_jump(round) % 2;
        total += catch_goto(round) % 2;
    }
    printf("%d\n", total);
}

/* A library with a test suite that leaves some of it out. An argument runs one more test. */
#include <stdio.h>

#define KEPT __attribute__((noinline))

static volatile int sink;

KEPT int tested(int value)
{
    return sink = value + 1;
}

KEPT int tested_on_request(int value)
{
    return sink = value * 3;
}

KEPT int never_tested(int value)
{
    return sink = value * 5;
}

/* It runs only where it is inlined, and its own copy is never called. */
int runs_inlined(int value)
{
    return sink = value - 7;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 3; i++)
        tested(runs_inlined(i));
    if (argc > 1)
        tested_on_request(argc);
    return 0;
}

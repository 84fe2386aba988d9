/* main calls outer 10 times, outer calls inner 3 times each, and nap sleeps 20 ms, twice. With
 * WITH_LIBRARY, main also calls into launch_library.c. */
#include <stdio.h>
#include <unistd.h>

int library_entry(int value);

static volatile int total;

__attribute__((noipa)) static void inner(int value)
{
    total += value;
}

__attribute__((noipa)) static void outer(void)
{
    for (int i = 0; i < 3; i++)
        inner(i);
    total++;
}

__attribute__((noipa)) static void nap(void)
{
    usleep(20000);
    total++;
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        outer();
    nap();
    nap();
#ifdef WITH_LIBRARY
    total += library_entry(total);
#endif
    printf("%d\n", total);
}

/* Calls a library 100 times, and with an argument, again for each line of input. With -DLIBRARY,
 * that library. */
#include <stdio.h>
#include <unistd.h>

void serve(void);

#ifdef LIBRARY
static volatile long total;

__attribute__((noinline)) static void unexported(void)
{
    total++;
}

void serve(void)
{
    for (int i = 0; i < 200000; i++)
        total += i;
    unexported();
    total++;
}
#else
__attribute__((noinline)) static void batch(void)
{
    for (int i = 0; i < 100; i++)
        serve();
}

int main(int argc, char **argv)
{
    (void)argv;
    batch();
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    printf("ready %d\n", getpid());
    for (int done = 1; argc > 1 && getchar() != EOF; done++) {
        batch();
        printf("done %d\n", done);
    }
    return 0;
}
#endif

/* Does a known amount of work for each line that it reads, deep inside calls that began earlier.
 * It says "ready", and "done N" after each line. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile int sink;

KEPT static void leaf(void)
{
    sink++;
}

KEPT static void work(void)
{
    for (int i = 0; i < 1000; i++)
        leaf();
    sink++;
}

KEPT static void inner(void)
{
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    char line[16];
    for (int lines = 1; fgets(line, sizeof line, stdin) && line[0] != 'q'; lines++) {
        work();
        dprintf(STDOUT_FILENO, "done %d\n", lines);
    }
}

KEPT static void outer(void)
{
    inner();
    leaf();
    sink++;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    outer();
    return 3;
}

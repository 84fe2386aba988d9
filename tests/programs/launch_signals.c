/* Prints its pid, waits for SIGINT or SIGTERM, gives a second one time to arrive, and prints how
 * many came. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void on_signal(int number)
{
    (void)number;
    received++;
}

int main(void)
{
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    printf("pid %d\n", getpid());
    fflush(stdout);
    while (!received)
        usleep(1000);
    for (int i = 0; i < 300; i++)
        usleep(1000);
    printf("received %d\n", received);
    return 7;
}

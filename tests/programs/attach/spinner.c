/* Makes calls and no system calls. It says "ready", runs until SIGTERM, and says "ok". */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile sig_atomic_t stopping;

static void on_stop(int signal)
{
    (void)signal;
    stopping = 1;
}

__attribute__((noinline)) static int goes_on(void)
{
    return !stopping;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop}, NULL);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    while (goes_on())
        continue;
    dprintf(STDOUT_FILENO, "ok\n");
}

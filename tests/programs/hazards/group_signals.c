/* Signals to the whole process group reach the profiler too, and must not end it. */
#include "hazard.h"

static volatile sig_atomic_t received;

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    received++;
}

int main(void)
{
    const int numbers[] = {SIGABRT, SIGSTKFLT, SIGXCPU,  SIGVTALRM,    SIGPROF,
                           SIGIO,   SIGPWR,    SIGRTMIN, SIGRTMIN + 1, SIGRTMAX,
                           SIGBUS,  SIGSYS,    SIGSEGV,  SIGILL,       SIGUSR1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        handle(numbers[i], on_signal, 0);
        CHECK(kill(0, numbers[i]) == 0);
    }
    for (double end = seconds() + 0.1; seconds() < end;)
        usleep(1000);
    printf("received %d\n", received);
}

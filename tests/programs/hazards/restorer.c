/* A signal arrives after another's handler has returned, and before its rt_sigreturn. The function
 * that the first one interrupted is still running. */
#include "hazard.h"

#include <sys/time.h>

#define ROUNDS 20
#define SA_RESTORER 0x04000000

void raise_and_return(void);

static volatile long alarms, raised;

PROBED void on_alarm(int number)
{
    alarms++;
}

PROBED void on_raised(int number, siginfo_t *info, void *context)
{
    raised++;
}

PROBED long await_alarm(long earlier)
{
    while (alarms == earlier)
        continue;
    long next = leaf(earlier);
    STAY();
    return next;
}

int main(void)
{
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {on_alarm, SA_RESTORER, raise_and_return, 0};
    CHECK(syscall(SYS_rt_sigaction, SIGALRM, &action, NULL, sizeof action.mask) == 0);
    handle(SIGUSR2, on_raised, 0);
    for (long round = 0; round < ROUNDS; round = await_alarm(round))
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL) == 0);
    CHECK(raised == ROUNDS);
    expect(NOBODY, "on_alarm", ROUNDS);
    expect(NOBODY, "on_raised", ROUNDS);
    expect("main", "await_alarm", ROUNDS);
    expect("await_alarm", "leaf", ROUNDS);
}

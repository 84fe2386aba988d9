/* Signals come while a function has taken down its frame. Its caller is still running. */
#include "hazards/hazard.h"

#include <sys/time.h>

#define ROUNDS 5

void await_change(volatile long *word, long from);

static volatile long alarms;

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    alarms++;
}

PROBED long await_alarm(long earlier)
{
    await_change(&alarms, earlier);
    long next = leaf(earlier);
    STAY();
    return next;
}

int main(void)
{
    handle(SIGALRM, on_alarm, 0);
    for (long round = 0; round < ROUNDS; round = await_alarm(round))
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL) == 0);
    expect("await_alarm", "await_change", ROUNDS);
    expect("await_alarm", "leaf", ROUNDS);
}

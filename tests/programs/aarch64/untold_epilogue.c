/* Signals come while a function has taken down its frame. Its callers are still running. */
#include "hazards/hazard.h"

#include <sys/time.h>

#define ROUNDS 6

void descend(volatile long *word, long from, long depth);

static volatile long alarms;

static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    alarms++;
}

PROBED long await_alarm(long earlier)
{
    descend(&alarms, earlier, earlier % 2);
    long next = leaf(earlier);
    STAY();
    return next;
}

int main(void)
{
    handle(SIGALRM, on_alarm, 0);
    for (long round = 0; round < ROUNDS; round = await_alarm(round))
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL) == 0);
    expect("await_alarm", "descend", ROUNDS);
    expect("descend", "descend", ROUNDS / 2);
    expect("descend", "visit", ROUNDS + ROUNDS / 2);
    expect("await_alarm", "leaf", ROUNDS);
}

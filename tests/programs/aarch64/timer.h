/* Signals that land anywhere in the program, and so in its stubs. */
#pragma once

#include "hazards/hazard.h"

#include <sys/time.h>

static inline void do_nothing(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
}

/* An emulator takes milliseconds for a handler that has breakpoints. */
static inline void start_timer(void (*handler)(int, siginfo_t *, void *))
{
    struct timeval period = {.tv_usec = getenv("HAZARD_SLOW") ? 100000 : 5000};
    handle(SIGALRM, handler, SA_RESTART);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

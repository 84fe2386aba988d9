/* Thousands of signals a second land in probed code, and their handlers nest and call more. */
#include "hazard.h"
#include "machine.h"

#include <link.h>
#include <ucontext.h>

extern char __executable_start[], etext[];

static volatile long outer_signals, inner_signals;
static volatile bool only_own_code;

PROBED long work(long value)
{
    return leaf(value) + leaf(value);
}

PROBED void on_outer(int number, siginfo_t *info, void *context)
{
    outer_signals++;
    for (int i = 0; i < 10; i++)
        CHECK(work(i) == 2 * i + 2);
}

PROBED void on_inner(int number, siginfo_t *info, void *context)
{
    inner_signals = leaf(inner_signals);
}

PROBED void on_either(int number, siginfo_t *info, void *context)
{
    /* Where a handler has just begun or ended, libc may be running. */
    char *pc = (char *)CONTEXT_PC(context);
    Dl_info module;
    CHECK((pc >= __executable_start && pc < etext) || !only_own_code || dladdr(pc, &module));
    (number == SIGUSR1 ? on_outer : on_inner)(number, info, context);
    STAY();
}

static timer_t start_timer(int number, long period_ns)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, period_ns}, {0, period_ns}}, NULL) == 0);
    return timer;
}

int main(void)
{
    /* Above the frames that it interrupts, so that stack order tells nothing. */
    char other_stack[1 << 17];
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL) == 0);
    handle(SIGUSR1, on_either, SA_ONSTACK);
    handle(SIGUSR2, on_either, 0);
    long wanted = scaled(1000), slowness = 1000 / wanted, calls = 0;
    /* In an emulator, a handler's breakpoints would take longer than the period. */
    slowness *= slowness > 1 ? atol(getenv("PATIENCE") ?: "1") : 1;
    timer_t outer = start_timer(SIGUSR1, 310000 * slowness);
    timer_t inner = start_timer(SIGUSR2, 170000 * slowness);
    only_own_code = true;
    for (; outer_signals + inner_signals < wanted; calls++)
        CHECK(work(calls) == 2 * calls + 2);
    only_own_code = false;
    timer_delete(outer);
    timer_delete(inner);
    mask_signal(SIG_BLOCK, SIGUSR1);
    mask_signal(SIG_BLOCK, SIGUSR2);
    expect(NOBODY, "on_either", outer_signals + inner_signals);
    expect("on_either", "on_outer", outer_signals);
    expect("on_either", "on_inner", inner_signals);
    expect("main", "work", calls);
    expect("on_outer", "work", 10 * outer_signals);
    expect("work", "leaf", 2 * (calls + 10 * outer_signals));
    expect("on_inner", "leaf", inner_signals);
}

/* The program's own SIGTRAP: handled, raised by its own breakpoint, blocked, ignored and fatal. */
#include "hazard.h"
#include "machine.h"

#include <sys/resource.h>

static volatile long traps, last_code;

PROBED void on_trap(int number, siginfo_t *info, void *context)
{
    traps = leaf(traps);
    last_code = info->si_code;
    CONTEXT_PC(context) += info->si_code > 0 ? BY_MACHINE(0, 4) : 0;
}

PROBED void trap(void)
{
    __asm__ volatile(BY_MACHINE("nopl 0x100(%rax); int3", "brk #0"));
}

static bool is_blocked(void)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, SIGTRAP);
}

static void *disposition(void)
{
    struct sigaction action;
    sigaction(SIGTRAP, NULL, &action);
    return (void *)action.sa_handler;
}

int main(void)
{
    handle(SIGTRAP, on_trap, 0);
    raise(SIGTRAP);
    CHECK(traps == 1 && last_code == SI_TKILL);
    trap();
    CHECK(traps == 2 && last_code == BY_MACHINE(SI_KERNEL, TRAP_BRKPT));

    mask_signal(SIG_BLOCK, SIGTRAP);
    leaf(0);
    CHECK(is_blocked() && disposition() == (void *)on_trap);
    raise(SIGTRAP);
    leaf(0);
    CHECK(traps == 2 && is_blocked());
    mask_signal(SIG_UNBLOCK, SIGTRAP);
    CHECK(traps == 3);

    signal(SIGTRAP, SIG_IGN);
    leaf(0);
    raise(SIGTRAP);
    CHECK(disposition() == (void *)SIG_IGN && !is_blocked());

    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        trap();
        _exit(0);
    }
    CHECK(status_of(child) == 128 + SIGTRAP);
    expect(NOBODY, "on_trap", 3);
    expect("on_trap", "leaf", 3);
    expect("main", "leaf", 3);
    expect("main", "trap", 2);
}

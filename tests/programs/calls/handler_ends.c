/* Signal handlers whose end matters: to the callers of later calls, and to where the thread goes
 * on. Profile it with -x 'unseen_*'. */
#include "hazards/hazard.h"
#include "machine.h"

#include <ucontext.h>

long load_second(const long *address);

static long *page;
static uintptr_t fault_pc;

PROBED void after_signal(void)
{
    STAY();
}

PROBED void in_tail_call(void)
{
    STAY();
}

PROBED void returning(int number, siginfo_t *info, void *context)
{
    leaf(0);
    STAY();
}

PROBED void unseen_tail(void)
{
    in_tail_call();
    STAY();
}

PROBED void jumping(int number, siginfo_t *info, void *context)
{
    unseen_tail();
}

PROBED void unseen_deep_call(void)
{
    volatile char room[1 << 16];
    room[0] = 0;
    after_signal();
    (void)room[0];
}

/* Like an event loop in a library: the next probed call comes from below the handler's frame. */
PROBED void unseen_loop(void)
{
    for (int i = 0; i < 10; i++) {
        CHECK(raise(SIGUSR1) == 0);
        unseen_deep_call();
    }
}

PROBED void on_fault(int number, siginfo_t *info, void *context)
{
    fault_pc = CONTEXT_PC(context);
    CHECK(mprotect(page, 1, PROT_READ) == 0);
}

PROBED void finish(void)
{
    _exit(0);
}

/* Returns to a displaced instruction, which it learns of only while it runs. */
PROBED void taking_over(int number, siginfo_t *info, void *context)
{
    static void (*stack[4096])(void) __attribute__((aligned(16)));
    CHECK(load_second(page) == 1000);
    stack[COUNT_OF(stack) - 2] = finish;
    CONTEXT_PC(context) = fault_pc;
    CONTEXT_ARGUMENT(context) = (uintptr_t)page;
    CONTEXT_SP(context) = (uintptr_t)&stack[COUNT_OF(stack) - 2];
#ifdef __aarch64__
    CONTEXT_OF(context).regs[30] = (uintptr_t)finish;
#endif
}

int main(void)
{
    handle(SIGUSR1, returning, 0);
    unseen_loop();
    handle(SIGUSR1, jumping, 0);
    unseen_loop();

    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault, 0);
    handle(SIGUSR1, taking_over, 0);
    raise(SIGUSR1);
    return 1;
}

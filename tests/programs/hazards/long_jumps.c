/* longjmp over several frames, and siglongjmp out of a handler, on either stack. */
#include "hazard.h"

#include <alloca.h>
#include <setjmp.h>

static sigjmp_buf landing;

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    leaf(0);
    siglongjmp(landing, 1);
}

PROBED void descend(int depth, int number)
{
    if (depth > 1)
        descend(depth - 1, number);
    else if (number)
        raise(number);
    else if (depth == 1)
        longjmp(landing, 1);
    STAY();
}

PROBED void jump_back(int number, size_t room)
{
    if (number ? !sigsetjmp(landing, 1) : 0)
        descend(3, number);
    if (!number) {
        if (!setjmp(landing))
            descend(3, 0);
    }
    /* The next call lies below the dead frames, so its stack pointer does not close them. */
    leaf((long)alloca(room));
    STAY();
}

int main(void)
{
    static char other_stack[1 << 16];
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL) == 0);
    handle(SIGUSR1, on_signal, 0);
    handle(SIGUSR2, on_signal, SA_ONSTACK);
    long rounds = scaled(300);
    for (long i = 0; i < rounds; i++) {
        jump_back(0, 32768);
        jump_back(SIGUSR1, 32768);
        jump_back(SIGUSR2, 32768);
    }
    expect("main", "jump_back", 3 * rounds);
    expect("jump_back", "descend", 3 * rounds);
    expect("descend", "descend", 6 * rounds);
    expect(NOBODY, "on_signal", 2 * rounds);
    expect("on_signal", "leaf", 2 * rounds);
    expect("jump_back", "leaf", 3 * rounds);
}

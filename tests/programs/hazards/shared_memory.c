/* A child that runs beside its parent in the same memory, with the same thread pointer. */
#include "hazard.h"

#include <sched.h>

static long shared_calls;

PROBED int clone_main(void *calls)
{
    for (long i = 0; i < (long)calls; i++)
        shared_calls = leaf(shared_calls);
    return 5;
}

PROBED void by_clone(long calls)
{
    static _Alignas(16) char stack[1 << 16];
    pid_t child = clone(clone_main, stack + sizeof(stack), CLONE_VM | SIGCHLD, (void *)calls);
    for (long i = 0; i < calls;)
        i = leaf(i);
    CHECK(status_of(child) == 5 && shared_calls == calls);
}

int main(void)
{
    long calls = scaled(100000);
    by_clone(calls);
    expect("by_clone", "leaf", calls);
    expect("clone_main", "leaf", calls);
#ifdef __GLIBC__
    expect(NOBODY, "clone_main", 1);
#else
    expect(ANYBODY, "clone_main", 1); /* --counts finds no unwind table for musl's clone. */
#endif
}

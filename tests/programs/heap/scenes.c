/* scenes NAME [NUMBER]: allocations in unusual surroundings. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "heap/keep.h"

#define ALLOCATES(name)                                                                            \
    SITE static void *name(size_t size)                                                            \
    {                                                                                              \
        return keep(malloc(size + 0 * opaque(__LINE__)));                                          \
    }

ALLOCATES(early)
ALLOCATES(late)
ALLOCATES(shared)

static void peak(void)
{
    free(late(5000));
    void *first = early(3000), *second = shared(4000);
    free(first);
    early(100);
    free(second);
    late(6000);
}

static void forks(void)
{
    void *freed_in_child = early(1000), *freed_in_parent = shared(20000);
    if (fork() == 0) {
        free(freed_in_child);
        late(300000);
        _exit(0);
    }
    free(freed_in_parent);
    wait(NULL);
    void *volatile freed_in_vfork_child = shared(7);
    if (vfork() == 0) {
        free(freed_in_vfork_child);
        _exit(0);
    }
    wait(NULL);
}

SITE static void inner(void)
{
    keep(early(10));
}

SITE static void outer(void)
{
    keep(early(200));
    inner();
    keep(NULL);
}

SITE static int compare(const void *left, const void *right)
{
    keep(strdup(keep("four")));
    return left < right;
}

SITE static void sorts(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, compare);
    keep(NULL);
}

static ucontext_t home, away;

SITE static void fiber(void)
{
    for (;;) {
        keep(late(3000));
        swapcontext(&away, &home);
    }
}

SITE static void handler(int signal)
{
    keep(shared((size_t)signal));
}

SITE static void stacks(void)
{
    static char stack[1 << 16];
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&away, fiber, 0);
    signal(SIGUSR1, handler);
    for (size_t i = 0; i < opaque(2); i++) {
        outer();
        swapcontext(&home, &away);
        inner();
    }
    sorts();
    raise(SIGUSR1);
    keep(NULL);
}

/* Each of the 2^depth allocations has a stack of its own. */
SITE static void tree(long depth)
{
    if (!depth) {
        free(early(8));
        return;
    }
    tree(depth - 1);
    keep(NULL);
    tree(depth - 1);
    keep(NULL);
}

static void steps(void)
{
    await_step(0);
    void *freed_unseen = early(1000);
    await_step(1);
    free(freed_unseen);
    void *made_unseen = shared(20);
    await_step(2);
    free(made_unseen);
    late(300);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "peak") == 0)
        peak();
    else if (strcmp(argv[1], "forks") == 0)
        forks();
    else if (strcmp(argv[1], "stacks") == 0)
        stacks();
    else if (strcmp(argv[1], "steps") == 0)
        steps();
    else
        tree(atol(argv[argc - 1]));
    return opaque(0);
}

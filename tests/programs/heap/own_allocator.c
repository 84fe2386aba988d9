/* An allocator in the program itself, which a signal handler on a stack above its own re-enters. */
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "heap/keep.h"

static _Alignas(16) char arena[1 << 20];
static size_t used;
static volatile bool interrupts;

SITE void *malloc(size_t size)
{
    if (interrupts) {
        interrupts = false;
        raise(SIGUSR1);
    }
    used += size / 16 * 16 + 16;
    return keep(arena + used - size / 16 * 16 - 16);
}

SITE void free(void *block)
{
    keep(block);
}

SITE void *calloc(size_t count, size_t size)
{
    return malloc(opaque(count * size));
}

SITE void *realloc(void *block, size_t size)
{
    void *moved = keep(malloc(size));
    memmove(moved, block ?: moved, size);
    free(block);
    return moved;
}

static void handler(int signal)
{
    (void)signal;
    keep(malloc(11)); /* = 100 1100 100 1100 */
}

SITE static void interrupted(void)
{
    for (int i = 0; i < 50; i++) {
        interrupts = true;
        void *block = keep(calloc(2, 50)); /* = 50 5000 0 0 */
        interrupts = true;
        keep(realloc(block, 200)); /* = 50 10000 50 10000 */
    }
}

int main(void)
{
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    interrupted();
    return 0;
}

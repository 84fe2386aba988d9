/* Calls that never return. With no argument it waits for its input to end, two calls deep. With
 * "fiber" it abandons a fiber that has slept twice, for 50 ms each time. */
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NAP_US 50000

static volatile int sink;
static ucontext_t caller, fiber;

KEEP static void leaf(void)
{
    sink++;
}

KEEP static void inner(void)
{
    char byte;
    leaf();
    sink = (int)read(STDIN_FILENO, &byte, 1);
}

KEEP static void outer(void)
{
    inner();
    sink++;
}

KEEP static void generate(void)
{
    for (int i = 0; i < 3; i++) {
        usleep(NAP_US);
        swapcontext(&fiber, &caller);
    }
}

KEEP static void fiber_main(void)
{
    generate();
    sink++;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc == 1) {
        outer();
        return 0;
    }
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, fiber_main, 0);
    swapcontext(&caller, &fiber);
    swapcontext(&caller, &fiber);
    return 0;
}

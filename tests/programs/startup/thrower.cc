/* The program for catcher.cc. Each callback must be seen as called from main or from its fiber. */
#include <csetjmp>
#include <cstdio>

#include "machine.h"

using callback = void (*)();

extern "C" {
void catch_exception(callback thrower, callback cleans, callback after);
void catch_jump(void (*jumper)(std::jmp_buf), callback after);
void switch_stacks(void **old_stack, void *new_stack);

#define COUNTED(name)                                                                              \
    __attribute__((noipa)) void name()                                                             \
    {                                                                                              \
        calls = calls + 1;                                                                         \
    }

static volatile int calls;
static void *main_stack, *fiber_stack;

COUNTED(host_cleans)
COUNTED(host_after_catch)
COUNTED(host_after_jump)
COUNTED(host_in_fiber)
COUNTED(host_after_fiber)

__attribute__((noipa)) void host_throws()
{
    throw 1;
}

__attribute__((noipa)) void host_jumps(std::jmp_buf buffer)
{
    std::longjmp(buffer, 1);
}

__attribute__((noipa)) void host_fiber()
{
    for (;;) {
        host_in_fiber();
        switch_stacks(&fiber_stack, main_stack);
    }
}
}

int main()
{
    alignas(16) static void *stack[8192];
    stack[8190] = reinterpret_cast<void *>(host_fiber);
    fiber_stack = &stack[8190 - BY_MACHINE(6, 10)];
    for (int i = 0; i < 10; i++) {
        catch_exception(host_throws, host_cleans, host_after_catch);
        catch_jump(host_jumps, host_after_jump);
        switch_stacks(&main_stack, fiber_stack);
        host_after_fiber();
    }
    std::printf("%d\n", calls);
    return 0;
}

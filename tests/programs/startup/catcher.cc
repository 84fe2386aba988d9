/* A library that calls back, and has its callbacks leave in ways that skip their returns. It then
 * calls again from deeper in the stack, where the skipped frames would still seem to be open. */
#include <csetjmp>
#include <cstdint>

#include "startup/filler.h"

using callback = void (*)();

__attribute__((noipa)) static void call_from_deeper(callback function)
{
    volatile char room[4096];
    room[0] = 0;
    function();
    room[1] = room[0];
}

namespace
{
struct cleanup {
    callback function;
    ~cleanup()
    {
        call_from_deeper(function);
    }
};
} // namespace

__attribute__((noipa)) static void with_cleanup(callback thrower, callback cleans)
{
    cleanup guard{cleans};
    thrower();
}

extern "C" void catch_exception(callback thrower, callback cleans, callback after)
{
    try {
        with_cleanup(thrower, cleans);
    } catch (int) {
        call_from_deeper(after);
    }
}

extern "C" void catch_jump(void (*jumper)(std::jmp_buf), callback after)
{
    std::jmp_buf buffer;
    if (setjmp(buffer) == 0)
        jumper(buffer);
    call_from_deeper(after);
}

/* switch_stacks(&old, new) resumes whatever was left at the stack pointer `new`. */
__asm__(".text\n.globl switch_stacks\n.type switch_stacks, @function\nswitch_stacks:\n"
#ifdef __aarch64__
        "sub sp, sp, 96; stp x27, x28, [sp]; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]\n"
        "stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; stp x30, x29, [sp, 80]\n"
        "mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]\n"
        "ldp x25, x26, [sp, 64]; ldp x1, x29, [sp, 80]; ldp x27, x28, [sp], 96\n"
        "mov x30, 0; ret x1\n"
#else
        "push %rbx\npush %rbp\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp, (%rdi)\nmov %rsi, %rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbp\npop %rbx\nret\n"
#endif
        ".size switch_stacks, . - switch_stacks");

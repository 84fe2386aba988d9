/* Copies a page of its code as memcpy does, but lingers with a function's first
 * bytes in a register and the source pointer at that function. Prints "same" if
 * the copy ends up as the original. */
#include "traced.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

#define PAGE 4096
#define LINGER_TICKS 600000000

__attribute__((noinline)) static long triple(long value)
{
    return printf("%ld\n", 3 * value) + 1;
}

/* The planner leaves out a function whose bytes it sees being read. */
static long (*volatile source)(long) = triple;

int main(void)
{
    source(1);
    const char *function = (const char *)source;
    size_t offset = (uintptr_t)function % PAGE;
    char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, function - offset, PAGE);
#ifdef __aarch64__
    __asm__ volatile("mov x1, %1; ldr d0, [x1]; mrs x2, cntfrq_el0; add x2, %2, x2, lsr 1\n"
                     "1: mrs x3, cntvct_el0; cmp x3, x2; b.lo 1b\n"
                     "str d0, [%0]"
                     :
                     : "r"(copy + offset), "r"(function), "r"(read_counter())
                     : "x1", "x2", "x3", "v0", "cc", "memory");
#else
    __asm__ volatile("movq (%%rsi), %%xmm0\n"
                     "1: rdtsc; shl $32, %%rdx; or %%rdx, %%rax; cmp %2, %%rax; jb 1b\n"
                     "movq %%xmm0, (%%rdi)"
                     :
                     : "D"(copy + offset), "S"(function), "r"(read_counter() + LINGER_TICKS)
                     : "rax", "rdx", "xmm0", "memory");
#endif
    while (is_traced())
        usleep(1000);
    puts(memcmp(copy, function - offset, PAGE) == 0 ? "same" : "differs");
    return 0;
}

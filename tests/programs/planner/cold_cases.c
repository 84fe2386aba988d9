/* A function with no frame, whose cold part is entered by a jump table and jumps back. Stripped,
 * that part looks like a function of its own. */
#include <stdio.h>

long sort_out(long value);

#ifdef __aarch64__
#define COLD "1: add x0, x0, 100; b 5f; 2: add x0, x0, 200; ret\n"
#define HOT                                                                                        \
    "and x1, x0, 3; adrp x2, 6f; add x2, x2, :lo12:6f\n"                                           \
    "ldrsw x1, [x2, x1, lsl 2]; add x1, x2, x1; br x1\n"                                           \
    "3: add x0, x0, 1\n"                                                                           \
    "5: add x0, x0, 1000; ret\n"
#else
#define COLD "1: lea 100(%rdi), %rax; jmp 5f; 2: lea 200(%rdi), %rax; ret\n"
#define HOT                                                                                        \
    "mov %edi, %ecx; and $3, %ecx; lea 6f(%rip), %rdx\n"                                           \
    "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx\n"                                      \
    "3: mov %edi, %eax\n"                                                                          \
    "4: inc %eax\n"                                                                                \
    "5: add $1000, %rax; ret\n"
#endif

__asm__(".section .text.unlikely\n"
        "sort_out.cold: .cfi_startproc\n" COLD
        ".cfi_endproc; .type sort_out.cold, @function; .size sort_out.cold, . - sort_out.cold\n"
        ".text\n"
        ".globl sort_out; sort_out: .cfi_startproc\n" HOT
        ".cfi_endproc; .type sort_out, @function; .size sort_out, . - sort_out\n"
        ".section .rodata; .p2align 2\n"
        "6: .long 1b - 6b, 2b - 6b, 3b - 6b, 3b - 6b\n"
        ".text\n");

__attribute__((noinline)) long leaf(long value)
{
    __asm__ volatile("");
    return value + 1;
}

int main(void)
{
    long sum = 0;
    for (long i = 0; i < 1000; i = leaf(i))
        sum += sort_out(i);
    printf("%ld\n", sum);
}

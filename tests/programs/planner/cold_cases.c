/* A function with no frame, whose cold part is entered by a jump table and jumps back. Stripped,
 * that part looks like a function of its own. */
#include <stdio.h>

long sort_out(long value);

__asm__(".section .text.unlikely\n"
        "sort_out.cold: .cfi_startproc\n"
        "1: lea 100(%rdi), %rax; jmp 5f\n"
        "2: lea 200(%rdi), %rax; ret\n"
        ".cfi_endproc; .type sort_out.cold, @function; .size sort_out.cold, . - sort_out.cold\n"
        ".text\n"
        ".globl sort_out; sort_out: .cfi_startproc\n"
        "mov %edi, %ecx; and $3, %ecx; lea 6f(%rip), %rdx\n"
        "movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx\n"
        "3: mov %edi, %eax\n"
        "4: inc %eax\n"
        "5: add $1000, %rax; ret\n"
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

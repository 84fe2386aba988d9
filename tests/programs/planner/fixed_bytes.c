/* Functions that start with bytes that the loader, the kernel or an unwinder relies on. */
#include <stdio.h>

long *relocated(void), relocated_later(void), restartable(long value);
long variable = 42;

#define FUNCTION(name, body)                                                                       \
    ".p2align 4; .globl " #name "; .type " #name ", @function; " #name ": " body "; .size " #name  \
    ", . - " #name "\n"

#ifdef __aarch64__
/* No relocation changes an instruction here, only a literal. */
__asm__(".text\n" FUNCTION(relocated, "ldr x0, 4f; ret; 4: .quad variable"));
__asm__(FUNCTION(relocated_later, "ldr x0, 4f; ldr x0, [x0]; ret; .p2align 3; 4: .quad variable"));
__asm__(FUNCTION(restartable, "1: add x0, x0, 1000; 2: ret; .long 0xd428bc00; 3: b 1b"));
__asm__(FUNCTION(restorer, "mov x8, 139; svc 0"));
#else
__asm__(".text\n" FUNCTION(relocated, "movabs $variable, %rax; ret"));
__asm__(FUNCTION(relocated_later, "mov $1, %ecx; movabs $variable, %rax; mov (%rax), %rax; ret"));
__asm__(FUNCTION(restartable, "1: lea 1000(%rdi), %rax; 2: ret; .long 0x53053053; 3: jmp 1b"));
__asm__(FUNCTION(restorer, "mov $15, %rax; syscall"));
#endif
__asm__(".section __rseq_cs, \"aw\"; .p2align 5; .long 0, 0; .quad 1b, 2b - 1b, 3b; .text");

int main(void)
{
    printf("%ld %ld %ld\n", *relocated(), relocated_later(), restartable(1));
}

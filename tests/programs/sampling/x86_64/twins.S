/* Built twice, once with -DFIRST: each file has its own static twin, which spins in its cold part. */
    .text
    .type twin, @function
twin:
    mov $100000000, %ecx
    jmp twin.cold
    .size twin, . - twin

#ifdef FIRST
    .globl main
    .type main, @function
main:
    push %rax
    call twin
    pop %rax
    jmp second
#else
    .globl second
    .type second, @function
second:
    jmp twin
#endif

    .section .text.unlikely, "ax"
    .type twin.cold, @function
twin.cold:
    imul %eax, %eax
    dec %ecx
    jnz twin.cold
    xor %eax, %eax
    ret
    .size twin.cold, . - twin.cold

    .section .note.GNU-stack, "", @progbits

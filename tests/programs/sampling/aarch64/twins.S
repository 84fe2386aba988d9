/* Built twice, once with -DFIRST: each file has its own static twin, which spins in its cold part. */
    .text
    .type twin, @function
twin:
    mov x1, 0x6000000
    b twin.cold
    .size twin, . - twin

#ifdef FIRST
    .globl main
    .type main, @function
main:
    str x30, [sp, -16]!
    bl twin
    ldr x30, [sp], 16
    b second
#else
    .globl second
    .type second, @function
second:
    b twin
#endif

    .section .text.unlikely, "ax"
    .type twin.cold, @function
twin.cold:
    mul w0, w0, w0
    subs x1, x1, 1
    b.ne twin.cold
    mov w0, 0
    ret
    .size twin.cold, . - twin.cold

    .section .note.GNU-stack, "", @progbits

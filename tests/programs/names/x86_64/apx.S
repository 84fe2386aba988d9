/* Functions that hold APX instructions, on paths that are never taken, so any processor can run
 * them. They are given as bytes, which any assembler accepts. */
    .text
    .globl main
    .type main, @function
main:
    push %rbx
    mov $1000, %ebx
1:  xor %edi, %edi
    call mixed
    call through_new_register
    dec %ebx
    jnz 1b
    xor %eax, %eax
    pop %rbx
    ret
    .size main, . - main

    .p2align 4
    .type mixed, @function
mixed:
    test %edi, %edi
    jz 1f
    .byte 0x62, 0xfc, 0x54, 0x18, 0xff, 0xf0                          /* push2 %r16, %rbp */
    .byte 0x62, 0xec, 0x84, 0x10, 0x01, 0xca                          /* add %r17, %r18, %r31 */
    .byte 0xd5, 0x18, 0xb8, 0xc3, 0xc3, 0xe9, 0xc3, 0xc3, 0, 0, 0     /* movabs $..., %r16 */
    .byte 0x62, 0xfc, 0xcc, 0x0f, 0x83, 0xf8, 0x05                    /* ccmpg $5, %r16 */
    .byte 0xd5, 0x10, 0xff, 0xd4                                      /* call *%r20 */
    .byte 0x62, 0xf4, 0x7c, 0x10, 0x8f, 0xc5                          /* pop2 %rbp, %r16 */
1:  mov $500000, %ecx
2:  dec %ecx
    jnz 2b
    ret
    .size mixed, . - mixed

    .p2align 4
    .type through_new_register, @function
through_new_register:
    test %edi, %edi
    jz 1f
    .byte 0xd5, 0x18, 0x89, 0xfc /* mov %rdi, %r20 */
    .byte 0xd5, 0x10, 0xff, 0xe4 /* jmp *%r20 */
1:  mov $1, %eax
    ret
    .size through_new_register, . - through_new_register

    .section .note.GNU-stack, "", @progbits

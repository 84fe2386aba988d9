/* COUNT small functions, each called once by main. */
    .macro function
    .pushsection .text.functions, "ax"
    .p2align 4
    .type function\@, @function
function\@:
    .cfi_startproc
    lea \@(%rdi, %rdi, 2), %eax
    xor %edi, %eax
    ret
    .cfi_endproc
    .size function\@, . - function\@
    .popsection
    call function\@
    .endm

    .text
    .globl main
    .type main, @function
main:
    .cfi_startproc
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    .rept COUNT
    function
    .endr
    xor %eax, %eax
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size main, . - main

    .section .note.GNU-stack, "", @progbits

/* 100,000 direct calls, of which only the last ever runs. */
#include "assembly.h"

    .hidden last_callee

    .macro filler
    .p2align 4
BEGIN(filler_\@)
    PUSH(%rax)
    .rept 20
    call last_callee
    .endr
    POP(%rax)
    ret
END(filler_\@)
    .endm

    .rept 5000
    filler
    .endr

    .p2align 4
BEGIN(last_caller)
    PUSH(%rcx)
    call last_callee
    POP(%rcx)
    ret
END(last_caller)

    .p2align 4
BEGIN(last_callee)
    mov %rdi, %rax
    add $1, %rax
    ret
END(last_callee)

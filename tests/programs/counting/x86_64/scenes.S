#include "assembly.h"

    .macro listed table, name, body
    .p2align 4
BEGIN(\name\()_\@)
    \body
END(\name\()_\@)
    .pushsection .data.rel.ro.\table, "aw"
    .quad \name\()_\@
    .popsection
    .endm

    .macro call_argument
    PUSH(%rax)
    call *%rdi
    POP(%rax)
    ret
    .endm

    .irp table, callers, callees
    .pushsection .data.rel.ro.\table, "aw"
    .p2align 3
    .globl \table
\table:
    .popsection
    .endr

    .rept 256
    listed callers, caller, call_argument
    listed callees, callee, ret
    .endr

    .p2align 4
BEGIN(jump_to)
    nopl 0(%rax, %rax)
    jmp *%rsi
END(jump_to)

    .p2align 4
BEGIN(jump_again)
    nopl 0(%rax, %rax)
    jmp *%rsi
END(jump_again)

/* Adds 1 to rax if the last comparison found its first operand less. */
    .p2align 4
BEGIN(takes_carry)
    setl %dl
    movzbl %dl, %edx
    lea (%rax, %rdx), %rax
    ret
END(takes_carry)

    .p2align 4
BEGIN(keeps_flags)
    mov $7, %edx
    ret
END(keeps_flags)

/* Calls both directly, and then both through a pointer. */
    .p2align 4
BEGIN(carry_caller)
    PUSH(%rbx)
    xor %eax, %eax
    cmp $50, %rdi
    call keeps_flags
    call takes_carry
    lea keeps_flags(%rip), %rbx
    cmp $50, %rdi
    call *%rbx
    lea takes_carry(%rip), %rbx
    call *%rbx
    POP(%rbx)
    ret
END(carry_caller)

/* Their unwind tables leave out the push, and so take the first argument for a return address. */
    .irp name, hidden_miscounted, hidden_miscounted_too
    .p2align 4
BEGIN(\name)
    push %rdi
    call *%rsi
    pop %rcx
    ret
END(\name)
    .endr

/* Its table says that rbp leads past its frame. That is true only if its first argument is 0. */
    .p2align 4
BEGIN(hidden_misleading)
    PUSH(%rbp)
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    test %rdi, %rdi
    cmovnz %rdi, %rbp
    call *%rsi
    pop %rbp
    ret
END(hidden_misleading)

/* It goes on in the next function with no jump. */
    .p2align 4
BEGIN(runs_on)
    lea 1(%rdi), %rdi
    nopl 0(%rax, %rax)
END(runs_on)

BEGIN(run_into)
    lea 1(%rdi), %rax
    nopl 0(%rax, %rax)
    ret
END(run_into)

/* The same, where its last instruction cannot be moved to a probe. */
    .p2align 4
BEGIN(runs_on_unseen)
    lea 1(%rdi), %rdi
    nopl 0(%rax, %rax)
    pushf
    popf
END(runs_on_unseen)

BEGIN(run_into_unseen)
    lea 1(%rdi), %rax
    nopl 0(%rax, %rax)
    ret
END(run_into_unseen)

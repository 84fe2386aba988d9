#include "assembly.h"

.data
parked: .quad 0
.text

/* The stack pointer holds a number. */
BEGIN(multiply_in_rsp)
    mov %rsp, parked(%rip)
    xor %esp, %esp
1:  add %rdi, %rsp
    dec %rsi
    jnz 1b
    mov %rsp, %rax
    mov parked(%rip), %rsp
    ret
END(multiply_in_rsp)

/* It walks a table, and comes back from the frame pointer. */
BEGIN(pop_pair)
    PUSH(%rbp)
    mov %rsp, %rbp
    mov %rdi, %rsp
    pop %rax
    pop %rdx
    add %rdx, %rax
    leave
    .cfi_adjust_cfa_offset -8
    ret
END(pop_pair)

/* The same, in two functions. */
BEGIN(pop_and_go_on)
    mov %rsp, parked(%rip)
    mov %rdi, %rsp
    pop %rax
    jmp pop_second
END(pop_and_go_on)

BEGIN(pop_second)
    pop %rdx
    add %rdx, %rax
    mov parked(%rip), %rsp
    ret
END(pop_second)

/* The same, through a computed jump. */
BEGIN(pop_by_label)
    mov %rsp, parked(%rip)
    lea 1f(%rip), %rcx
    mov %rdi, %rsp
    pop %rax
    jmp *%rcx
1:  pop %rdx
    add %rdx, %rax
    mov parked(%rip), %rsp
    ret
END(pop_by_label)

/* A switch between fibers that pushes to one context and pops from the other. A context is the
 * address to go on at, rbx and the stack pointer. */
BEGIN(switch_by_pushes)
    mov (%rsp), %rax
    lea 8(%rsp), %rcx
    lea 24(%rdi), %rsp
    push %rcx
    push %rbx
    push %rax
    mov %rsi, %rsp
    pop %rax
    pop %rbx
    pop %rsp
    jmp *%rax
END(switch_by_pushes)

/* Keeps its argument below the red zone, across a call and a jump. */
BEGIN(keep_deep)
    mov %rdi, -160(%rsp)
    mov %rdi, -168(%rsp)
    call clear_result
    mov -168(%rsp), %rax
    jmp add_deep
END(keep_deep)

BEGIN(clear_result)
    mov $0, %eax
    ret
END(clear_result)

BEGIN(add_deep)
    add -160(%rsp), %rax
    ret
END(add_deep)

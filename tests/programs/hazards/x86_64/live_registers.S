#include "assembly.h"

#define SCRATCH rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define ARITHMETIC_AND_DIRECTION 0xcd5

BEGIN(touches_nothing)
    nopl 0x100(%rax)
    lea 0x100(%rbx), %rbx
    lea -0x100(%rbx), %rbx
    ret
END(touches_nothing)

/* Returns 0 if every scratch register and the given flags survive a call. */
BEGIN(keeps_everything)
    PUSH(%rbx); PUSH(%rbp)
    and $ARITHMETIC_AND_DIRECTION, %edi
    mov %rdi, %rbp
    .irp n, VECTORS
    lea \n(%rbp), %rax
    movq %rax, %xmm\n
    .endr
    fld1
    .set value, 0
    .irp r, SCRATCH
    .set value, value - 0x1234567
    mov $value, %\r
    .endr
    PUSH(%rbp); popf; .cfi_adjust_cfa_offset -8
    call touches_nothing
    pushf; .cfi_adjust_cfa_offset 8; POP(%rbx)
    cld
    and $ARITHMETIC_AND_DIRECTION, %ebx
    xor %rbp, %rbx
    .set value, 0
    .irp r, SCRATCH
    .set value, value - 0x1234567
    sub $value, %\r
    or %\r, %rbx
    .endr
    .irp n, VECTORS
    movq %xmm\n, %rax
    lea \n(%rbp), %rcx
    xor %rcx, %rax
    or %rax, %rbx
    .endr
    fistpq -8(%rsp)
    mov -8(%rsp), %rax
    dec %rax
    or %rbx, %rax
    POP(%rbp); POP(%rbx)
    ret
END(keeps_everything)

/* Fills the red zone, and has it summed on the far side of two probes. */
BEGIN(fills_red_zone)
    mov $-16, %rcx
1:  mov %rdi, (%rsp,%rcx,8)
    inc %rcx
    jnz 1b
    lea sums_red_zone(%rip), %rax
    jmp *%rax
END(fills_red_zone)

BEGIN(sums_red_zone)
    mov $-16, %rcx
    xor %eax, %eax
1:  add (%rsp,%rcx,8), %rax
    inc %rcx
    jnz 1b
    ret
END(sums_red_zone)

/* In these, no instruction has a fixed address below the stack pointer. */
BEGIN(jumps_over_red_zone)
    mov %rsp, %rax
    mov %rdi, -8(%rax)
    jmp reads_red_zone
END(jumps_over_red_zone)

BEGIN(reads_red_zone)
    mov %rsp, %rax
    mov -8(%rax), %rax
    ret
END(reads_red_zone)

/* Its callee needs only the word that holds the return address. */
BEGIN(calls_over_red_zone)
    mov %rdi, -24(%rsp,%rsi,8)
    call needs_no_stack
    mov -24(%rsp,%rsi,8), %rax
    ret
END(calls_over_red_zone)

BEGIN(needs_no_stack)
    nopl 0x100(%rax)
    ret
END(needs_no_stack)

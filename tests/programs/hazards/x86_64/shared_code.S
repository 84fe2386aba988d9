#include "assembly.h"

BEGIN(split)
    test $1, %dil
    jnz split.cold
.Lback:
    lea 1(%rdi), %rax
    ret
END(split)

/* `borrower` enters it two bytes in. */
BEGIN(lender)
    inc %edi
.Linside:
    lea 100(%rdi), %eax
    add $1000, %eax
    ret
END(lender)

BEGIN(borrower)
    add $10, %rdi
    jmp .Linside
END(borrower)

/* It has no exit of its own: it runs on into the next function. */
BEGIN(runs_on)
    add $1000, %rdi
END(runs_on)

BEGIN(run_into)
    lea 1000(%rdi), %rax
    ret
END(run_into)

.section .text.unlikely, "ax", @progbits
.type split.cold, @function
split.cold:
    .cfi_startproc
    PUSH(%rdi)
    call leaf
    POP(%rdi)
    test $2, %dil
    jz .Lback
    ret
END(split.cold)

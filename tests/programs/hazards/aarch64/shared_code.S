#include "assembly.h"

BEGIN(split)
    tst x0, 1
    b.ne split.cold
.Lback:
    add x0, x0, 1
    ret
END(split)

/* `borrower` enters it at its second instruction. */
BEGIN(lender)
    add x0, x0, 1
.Linside:
    add x0, x0, 1100
    ret
END(lender)

BEGIN(borrower)
    add x0, x0, 10
    b .Linside
END(borrower)

/* It has no exit of its own: it runs on into the next function. */
BEGIN(runs_on)
    add x0, x0, 1000
END(runs_on)

BEGIN(run_into)
    add x0, x0, 1000
    ret
END(run_into)

.section .text.unlikely, "ax", @progbits
.type split.cold, @function
split.cold:
    .cfi_startproc
    ENTER; PUSH(x0, x0)
    bl leaf
    POP(x1, x2); LEAVE
    tbnz x1, 1, 1f
    mov x0, x1
    b .Lback
1:  ret
END(split.cold)

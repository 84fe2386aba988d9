#include "assembly.h"

/* Each of these has a target just after its entry, or at a return. */
BEGIN(early_loop)
    mov w1, 0
1:  add w1, w1, w0
    subs w0, w0, 1
    b.gt 1b
    mov w0, w1
    ret
END(early_loop)

BEGIN(shared_return)
    mov w1, w0
    mov w0, 1
    tbz w1, 0, 1f
    add w0, w0, 1
1:  ret
END(shared_return)

BEGIN(table)
    mov w1, w0
    mov w0, 0
.Lagain:
    add w0, w0, 1
    and w2, w1, 3
    lsr w1, w1, 2
    ADDRESS(x3, cases)
    ldrb w2, [x3, w2, uxtw]
    adr x3, .Ltwo
    add x2, x3, w2, sxtb 2
    br x2
.Ltwo:
    add w0, w0, 1
.Lone:
    add w0, w0, 1
.Lnone:
    ret
END(table)

BEGIN(label_address)
    mov w1, w0
    mov w0, 0
1:  add w0, w0, 1
    adr x2, 1b
    adr x3, 2f
    subs w1, w1, 1
    csel x2, x3, x2, le
    br x2
    add w0, w0, 1
2:  ret
END(label_address)

.section .rodata
cases: .byte (.Lnone - .Ltwo) / 4, (.Lone - .Ltwo) / 4, 0, (.Lagain - .Ltwo) / 4

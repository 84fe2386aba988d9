#include "assembly.h"

BEGIN(load)
    ldr x0, cell
    ret
END(load)

BEGIN(add_immediate)
    adrp x1, cell
    ldr x0, [x1, :lo12:cell]
    add x0, x0, 1000
    str x0, [x1, :lo12:cell]
    ret
END(add_immediate)

BEGIN(address)
    adr x0, cell
    ret
END(address)

BEGIN(shuffle)
    ldrsw x1, cell + 8
    ldr q0, cell
    mov x0, v0.d[1]
    and x0, x0, x1
    ret
END(shuffle)

BEGIN(call_through)
    ldr x1, pointer
    ENTER
    blr x1
    LEAVE
    ret
END(call_through)

.data
.balign 16
.globl cell
.hidden cell
cell: .quad 0, 77
pointer: .quad leaf

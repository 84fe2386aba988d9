#include "assembly.h"

BEGIN(direct)
    add x0, x0, 10
    b leaf
END(direct)

BEGIN(conditional)
    tst x0, 1
    b.ne leaf
    mov x0, -1
    ret
END(conditional)

BEGIN(by_register)
    add x0, x0, 20
    mov x16, x1
    br x16
END(by_register)

BEGIN(by_memory)
    add x0, x0, 30
    adrp x17, pointer
    ldr x17, [x17, :lo12:pointer]
    br x17
END(by_memory)

BEGIN(is_even)
    subs x0, x0, 1
    b.hs is_odd
    mov x0, 1
    ret
END(is_even)

BEGIN(is_odd)
    cbz x0, 1f
    sub x0, x0, 1
    b is_even
1:  ret
END(is_odd)

.data
.balign 8
pointer: .quad leaf

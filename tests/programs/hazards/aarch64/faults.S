#include "assembly.h"

BEGIN(load_first)
    ldr x0, [x0]
    add x0, x0, 1000
    ret
END(load_first)

BEGIN(load_second)
    mov x1, 0
LABEL(second_load)
    ldr w1, [x0]
    add x0, x1, 1000
    ret
END(load_second)

BEGIN(load_last)
    mov x1, x0
    mov x0, 1000
LABEL(last_load)
    ldr wzr, [x1]
    ret
END(load_last)

/* No division traps here, but the read of a register that is the kernel's does. */
BEGIN(divide)
LABEL(division)
    mrs x0, tpidr_el1
    add x0, x0, 1000
    ret
END(divide)

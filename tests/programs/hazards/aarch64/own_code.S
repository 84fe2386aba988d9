#include "assembly.h"

BEGIN(template)
    add x0, x0, 1000
    ret
LABEL(template_end)
END(template)

/* Its literal is at an offset of 8. */
.balign 16
BEGIN(constant)
    ldr w0, 1f
    ret
1:  .word 1
END(constant)

BEGIN(written)
    add w0, w0, 7
    add w0, w0, w0
    ret
END(written)

BEGIN(checked)
    add w0, w0, 7
    add w0, w0, w0
    ret
END(checked)

/* Only data holds its address. Its two returns have a probe each. */
BEGIN(stored)
    add x1, x0, 1000
    tbz x0, 0, 1f
    add x0, x0, 3000
    ret
1:  add x0, x1, 2000
    ret
.Lstored_end:
END(stored)

.data
.balign 8
.globl stored_range
stored_range: .quad stored, .Lstored_end

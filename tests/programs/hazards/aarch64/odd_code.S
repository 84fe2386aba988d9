#include "assembly.h"

.arch armv8.5-a+sve+sve2

BEGIN(marked)
    bti c
    add x0, x0, 1000
    ret
END(marked)

/* Its table looks like padding, returns and calls. */
BEGIN(data_inside)
    adr x1, 1f
    ldrb w0, [x1, x0]
    ret
1:  .word 0xd503201f, 0xd65f03c0, 0x94000000, 0xd65f03c0
END(data_inside)

BEGIN(data_after)
    adr x1, 1f
    ldrb w0, [x1, x0]
    cbz w0, 2f
    nop
2:  ret
END(data_after)
1:  .fill 16, 1, 0x90

/* The paths that hold these instructions are never taken. */
BEGIN(undecodable)
    add x0, x0, 1000
    tbnz x0, 63, 1f
    ret
1:  .inst 0x02000000
    ret
END(undecodable)

BEGIN(newer_instructions)
    add x0, x0, 1000
    tbz x0, 63, 1f
    whilelo p0.b, x0, x1
    ld1b z0.b, p0/z, [x0]
    bcax z0.d, z0.d, z1.d, z2.d
    casal x0, x1, [x2]
    ldraa x0, [x1]
1:  ret
END(newer_instructions)

/* The branch skips the exclusive pair, which no probe may come into. */
BEGIN(skips_prefix)
    tbz x1, 0, 2f
1:  ldaxr x2, [x0]
    add x2, x2, 1
    stlxr w3, x2, [x0]
    cbnz w3, 1b
    ret
2:  ldr x2, [x0]
    add x2, x2, 1
    str x2, [x0]
    ret
END(skips_prefix)

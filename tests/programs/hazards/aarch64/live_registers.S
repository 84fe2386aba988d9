#include "assembly.h"

#define SCRATCH 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

BEGIN(touches_nothing)
    add x19, x19, 0x100
    sub x19, x19, 0x100
    ret
END(touches_nothing)

/* Returns 0 if every scratch register and the given flags survive a call. */
BEGIN(keeps_everything)
    ENTER; PUSH(x19, x20)
    ubfiz x19, x0, 28, 4
    .irp n, VECTORS
    add x0, x19, \n
    fmov d\n, x0
    .endr
    .irp n, SCRATCH
    add x\n, x19, \n
    .endr
    msr nzcv, x19
    bl touches_nothing
    mrs x20, nzcv
    eor x20, x20, x19
    .irp n, SCRATCH
    sub x0, x\n, \n
    eor x0, x0, x19
    orr x20, x20, x0
    .endr
    .irp n, VECTORS
    fmov x0, d\n
    sub x0, x0, \n
    eor x0, x0, x19
    orr x20, x20, x0
    .endr
    mov x0, x20
    POP(x19, x20); LEAVE
    ret
END(keeps_everything)

/* The ABI has no red zone, but Go keeps a word below the stack pointer. */
BEGIN(fills_red_zone)
    stp x0, x0, [sp, -16]
    adr x16, sums_red_zone
    br x16
END(fills_red_zone)

BEGIN(sums_red_zone)
    ldp x0, x1, [sp, -16]
    add x0, x0, x1
    lsl x0, x0, 3
    ret
END(sums_red_zone)

BEGIN(jumps_over_red_zone)
    str x0, [sp, -8]
    b reads_red_zone
END(jumps_over_red_zone)

BEGIN(reads_red_zone)
    ldr x0, [sp, -8]
    ret
END(reads_red_zone)

/* It calls without having made a frame, so its callee has the same stack pointer. */
BEGIN(calls_over_red_zone)
    mov x9, x30
    .cfi_register x30, x9
    str x0, [sp, -16]
    bl needs_no_stack
    ldr x0, [sp, -16]
    mov x30, x9
    .cfi_restore x30
    ret
END(calls_over_red_zone)

BEGIN(needs_no_stack)
    mov x0, 0
    ret
END(needs_no_stack)

#include "assembly.h"

/* switch_stack(void **from, void *to) */
BEGIN(switch_stack)
    PUSH(x30, x29); .cfi_rel_offset x30, 0
    PUSH(x19, x20); PUSH(x21, x22); PUSH(x23, x24); PUSH(x25, x26); PUSH(x27, x28)
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    POP(x27, x28); POP(x25, x26); POP(x23, x24); POP(x21, x22); POP(x19, x20)
    POP(x1, x29); .cfi_register x30, x1
    mov x30, 0
    ret x1
END(switch_stack)

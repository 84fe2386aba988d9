#include "assembly.h"

/* Linked 5 GB above the rest, beyond the reach of .eh_frame too. */
.section .far, "ax", @progbits
.balign 8
.globl far_away
.type far_away, @function
far_away:
    ldr x1, 1f
    add x0, x0, x1
    ret
.size far_away, . - far_away
.balign 8
1:  .quad 42

.data
.balign 8
.globl far_pointer
far_pointer: .quad far_away

#include "assembly.h"

/* Linked 5 GB above the rest, beyond the reach of .eh_frame too. */
.section .far, "ax", @progbits
.globl far_away
.type far_away, @function
far_away:
    mov 1f(%rip), %rax
    add %rdi, %rax
    ret
.size far_away, . - far_away
1:  .quad 42

.data
.globl far_pointer
far_pointer: .quad far_away

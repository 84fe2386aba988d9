#include "assembly.h"

BEGIN(load)
    mov cell(%rip), %rax
    ret
END(load)

/* An immediate follows the displacement. */
BEGIN(add_immediate)
    lock addq $1000, cell(%rip)
    ret
END(add_immediate)

BEGIN(address)
    lea cell(%rip), %rax
    ret
END(address)

BEGIN(shuffle)
    pshufd $0x4e, cell(%rip), %xmm0
    movq %xmm0, %rax
    ret
END(shuffle)

BEGIN(call_through)
    PUSH(%rax)
    call *pointer(%rip)
    POP(%rdx)
    ret
END(call_through)

.data
.balign 16
.globl cell
cell: .quad 0, 77
pointer: .quad leaf

#include "hazards/assembly.h"

/* Pages that hold nothing but the code to be moved. The first is never called. */
.balign 4096
.globl moving_start
moving_start:
BEGIN(unused)
    .fill 16, 1, 0xcc
END(unused)

BEGIN(triple)
    lea (%rdi,%rdi,2), %rax
    nopl 1(%rax)
    ret
END(triple)

/* Its two bytes need an island, and the only room nearby is on the next page. */
.fill 3900, 1, 0x90
.balign 4096
.rept 4096 / 2 - 3
    syscall
.endr
    syscall
BEGIN(last_on_page)
    xor %eax, %eax
    ret
END(last_on_page)
    hlt
.globl last_page
last_page:
BEGIN(spin)
    push %rbp
    .cfi_adjust_cfa_offset 8
1:  dec %rdi
    jnz 1b
    pop %rbp
    .cfi_adjust_cfa_offset -8
    ret
END(spin)
.fill 64, 1, 0xcc
BEGIN(end_of_padding)
    ret
END(end_of_padding)

.balign 4096
.globl moving_end
moving_end:

#include "assembly.h"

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

BEGIN(answer)
    nopl 1(%rax)
    mov $1, %eax
    ret
END(answer)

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

/* Where these are as far apart as their stubs, all their jumps have the same bytes. */
.macro alike size
BEGIN(alike_\@)
    .rept 6
    nopl 1(%rax)
    .endr
    mov $\@, %eax
    ret
END(alike_\@)
    .fill \size - 30, 1, 0xcc
.endm

.balign 4096
.irp size, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256
    .rept 16384 / \size
    alike \size
    .endr
.endr

.balign 4096
.globl moving_end
moving_end:

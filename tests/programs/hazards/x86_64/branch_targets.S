#include "assembly.h"

/* Each of these has a target inside its first five bytes, or just before a return. */
BEGIN(early_loop)
    xor %eax, %eax
1:  add %edi, %eax
    dec %edi
    jg 1b
    ret
END(early_loop)

BEGIN(shared_return)
    mov $1, %eax
    test $1, %dil
    jz 1f
    inc %eax
1:  ret
END(shared_return)

BEGIN(table)
    xor %eax, %eax
.Lagain:
    inc %eax
    mov %edi, %ecx
    and $3, %ecx
    shr $2, %edi
    lea cases(%rip), %rdx
    movslq (%rdx,%rcx,4), %rcx
    add %rdx, %rcx
    jmp *%rcx
.Ltwo:
    inc %eax
.Lone:
    inc %eax
.Lnone:
    ret
END(table)

BEGIN(label_address)
    xor %eax, %eax
1:  inc %eax
    lea 1b(%rip), %rcx
    lea 2f(%rip), %rdx
    dec %edi
    cmovle %rdx, %rcx
    jmp *%rcx
    inc %eax
2:  ret
END(label_address)

.section .rodata
.balign 4
cases: .long .Lnone - cases, .Lone - cases, .Ltwo - cases, .Lagain - cases

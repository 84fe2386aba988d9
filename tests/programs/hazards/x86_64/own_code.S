#include "assembly.h"

BEGIN(template)
    lea 1000(%rdi), %rax
    ret
.globl template_end
template_end:
END(template)

BEGIN(constant)
    mov $1, %eax
    ret
END(constant)

BEGIN(written)
    lea 7(%rdi), %eax
    add %eax, %eax
    ret
END(written)

BEGIN(checked)
    lea 7(%rdi), %eax
    add %eax, %eax
    ret
END(checked)

/* Only data holds its address. Its two returns have a probe each. */
BEGIN(stored)
    lea 1000(%rdi), %rax
    test $1, %dil
    jz 1f
    lea 3000(%rdi), %rax
    ret
1:  lea 2000(%rax), %rax
    ret
.Lstored_end:
END(stored)

.data
.balign 8
.globl stored_range
stored_range: .quad stored, .Lstored_end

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

#include "assembly.h"

BEGIN(load_first)
    mov (%rdi), %rax
    add $1000, %rax
    ret
END(load_first)

BEGIN(load_second)
    xor %eax, %eax
LABEL(second_load)
    mov (%rdi), %eax
    add $1000, %rax
    ret
END(load_second)

BEGIN(load_last)
    mov $1000, %eax
    mov $1000, %eax
LABEL(last_load)
    add (%rdi), %eax
    ret
END(load_last)

BEGIN(divide)
    xor %eax, %eax
    cdq
LABEL(division)
    idiv %edi
    add $1000, %rax
    ret
END(divide)

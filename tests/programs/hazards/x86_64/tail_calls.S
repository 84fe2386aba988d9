#include "assembly.h"

BEGIN(direct)
    add $10, %rdi
    jmp leaf
END(direct)

BEGIN(conditional)
    test $1, %dil
    jnz leaf
    mov $-1, %rax
    ret
END(conditional)

BEGIN(by_register)
    add $20, %rdi
    jmp *%rsi
END(by_register)

BEGIN(by_memory)
    add $30, %rdi
    jmp *pointer(%rip)
END(by_memory)

BEGIN(is_even)
    mov $1, %eax
    sub $1, %rdi
    jnc is_odd
    ret
END(is_even)

BEGIN(is_odd)
    mov $0, %eax
    sub $1, %rdi
    jc 1f
    jmp is_even
1:  ret
END(is_odd)

.data
pointer: .quad leaf

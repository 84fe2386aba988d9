#include "assembly.h"

BEGIN(short_loop)
1:  dec %edi
    jg 1b
    mov %edi, %eax
    ret
END(short_loop)

BEGIN(long_loop)
1:  add $1000, %rsi
    sub $1, %rdi
    jz 2f
    PUSH(%rdi); PUSH(%rsi); PUSH(%rsi)
    call leaf
    POP(%rsi); POP(%rsi); POP(%rdi)
    jmp 1b
2:  mov %rsi, %rax
    ret
END(long_loop)

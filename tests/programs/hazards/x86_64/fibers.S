#include "assembly.h"

/* switch_stack(void **from, void *to) */
BEGIN(switch_stack)
    PUSH(%rbp); PUSH(%rbx); PUSH(%r12); PUSH(%r13); PUSH(%r14); PUSH(%r15)
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    POP(%r15); POP(%r14); POP(%r13); POP(%r12); POP(%rbx); POP(%rbp)
    ret
END(switch_stack)

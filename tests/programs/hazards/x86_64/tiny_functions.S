#include "assembly.h"

BEGIN(one_byte)
    ret
END(one_byte)

BEGIN(next_byte)
    ret
END(next_byte)

BEGIN(three_bytes)
    mov %edi, %eax
    ret
END(three_bytes)

BEGIN(call_first)
    call where_from
.globl call_first_resumes
call_first_resumes:
    ret
END(call_first)

BEGIN(where_from)
    mov (%rsp), %rax
    add $0, %rax
    ret
END(where_from)

BEGIN(system_call_first)
    xchg %eax, %edi
    syscall
    ret
END(system_call_first)

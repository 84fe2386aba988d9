#include "assembly.h"

/* Only the exception table tells that the last two instructions are reached separately. */
BEGIN(swallow)
    .cfi_personality 0x9b, personality
    .cfi_lsda 0x1b, .Ltable
.Lstart:
    PUSH(%rbx)
    mov $0, %ebx
.Lcall:
    call *%rdi
.Lreturned:
    jmp 1f
.Lcatch:
    mov %rax, %rdi
    call __cxa_begin_catch@PLT
    call __cxa_end_catch@PLT
    inc %ebx
1:  mov %ebx, %eax
    .cfi_remember_state
    POP(%rbx)
    ret
    .cfi_restore_state
.Lpad:
    jmp .Lcatch
END(swallow)

.section .gcc_except_table, "a", @progbits
.balign 4
.Ltable:
    .byte 0xff, 0x9b
    .uleb128 .Ltypes - 1f
1:  .byte 1
    .uleb128 3f - 2f
2:  .uleb128 .Lcall - .Lstart, .Lreturned - .Lcall, .Lpad - .Lstart, 1
3:  .byte 1, 0
    .balign 4
    .long 0
.Ltypes:

.data
personality: .quad __gxx_personality_v0

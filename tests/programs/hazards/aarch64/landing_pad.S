#include "assembly.h"

/* Only the exception table tells that the last instruction is reached at all. */
BEGIN(swallow)
    .cfi_personality 0x9b, personality
    .cfi_lsda 0x1b, .Ltable
.Lstart:
    ENTER
.Lcall:
    blr x0
.Lreturned:
    mov w0, 0
    b 1f
.Lcatch:
    bl __cxa_begin_catch
    bl __cxa_end_catch
    mov w0, 1
1:  .cfi_remember_state
    LEAVE
    ret
    .cfi_restore_state
.Lpad:
    b .Lcatch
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
.balign 8
personality: .quad __gxx_personality_v0

/* Exits with 0 if the sign flag outlasts a call. What lies between the call and the instruction
 * that reads the flag is BETWEEN. No other code here reads flags after a call. */
#include "assembly.h"

    .p2align 4
BEGIN(keeps_flags)
    mov $7, %edx
    ret
END(keeps_flags)

    .p2align 4
BEGIN(main)
    PUSH(%rax)
    mov $1, %eax
    cmp $2, %eax
    call keeps_flags
    BETWEEN
    setns %al
    POP(%rcx)
    ret
END(main)

#include "assembly.h"

/* 100,000 direct calls, of which only the last ever runs. */
    .hidden last_callee

    .macro filler
BEGIN(filler_\@)
    ENTER
    .rept 20
    bl last_callee
    .endr
    LEAVE
    ret
END(filler_\@)
    .endm

    .rept 5000
    filler
    .endr

BEGIN(last_caller)
    ENTER
    bl last_callee
    LEAVE
    ret
END(last_caller)

BEGIN(last_callee)
    add x0, x0, 1
    ret
END(last_callee)

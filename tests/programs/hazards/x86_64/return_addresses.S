#include "assembly.h"

/* The call is among the first five bytes, and the last five. */
BEGIN(outer)
    PUSH(%rax)
    call *%rdi
.globl outer_resumes
outer_resumes:
    POP(%rdx)
    ret
END(outer)

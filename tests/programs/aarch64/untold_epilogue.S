/* Its unwind table says nothing of its epilogue, as with clang 14. After that it waits for the word
 * at x0 to change from x1. */
#include "assembly.h"

BEGIN(await_change)
    ENTER
    ldp x29, x30, [sp], 16
1:  ldr x2, [x0]
    cmp x2, x1
    b.eq 1b
    ret
END(await_change)

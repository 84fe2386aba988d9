/* descend(word, from, depth) calls itself until the depth is 0. Its unwind table says nothing of its
 * epilogue, as with clang 14. After that it waits for the word to change, and jumps to visit. */
#include "assembly.h"

BEGIN(descend)
    ENTER
    cbz x2, 1f
    sub x2, x2, 1
    bl descend
1:  ldp x29, x30, [sp], 16
2:  ldr x3, [x0]
    cmp x3, x1
    b.eq 2b
    b visit
END(descend)

BEGIN(visit)
    ret
END(visit)

#include "assembly.h"

/* The loop leads back to the entry, which is the exclusive load. */
BEGIN(add_from_entry)
    ldaxr x1, [x0]
    add x1, x1, 1
    stlxr w2, x1, [x0]
    cbnz w2, add_from_entry
    ret
END(add_from_entry)

BEGIN(add_after_entry)
    mov x3, x0
1:  ldaxr x1, [x3]
    add x1, x1, 1
    stlxr w2, x1, [x3]
    cbnz w2, 1b
    ret
END(add_after_entry)

/* A branch between the load and the store may leave the function. */
BEGIN(add_or_leave)
    mov x3, x0
1:  ldaxr x0, [x3]
    tbnz x0, 63, leaf
    add x0, x0, 1
    stlxr w2, x0, [x3]
    cbnz w2, 1b
    ret
END(add_or_leave)

/* A return lies between them, in the order of addresses. */
BEGIN(add_past_return)
    mov x3, x0
1:  ldaxr x0, [x3]
    tbz x0, 63, 2f
    ret
2:  tbnz x0, 62, leaf
    add x0, x0, 1
    stlxr w2, x0, [x3]
    cbnz w2, 1b
    ret
END(add_past_return)

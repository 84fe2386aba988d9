#include "assembly.h"

BEGIN(short_loop)
1:  subs w0, w0, 1
    b.gt 1b
    ret
END(short_loop)

BEGIN(long_loop)
1:  add x1, x1, 1000
    subs x0, x0, 1
    b.eq 2f
    ENTER; PUSH(x0, x1)
    bl leaf
    POP(x0, x1); LEAVE
    b 1b
2:  mov x0, x1
    ret
END(long_loop)

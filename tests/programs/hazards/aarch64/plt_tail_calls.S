#include "assembly.h"

BEGIN(to_library)
    add x0, x0, 10
    b first_work
END(to_library)

BEGIN(to_library_by_got)
    add x0, x0, 20
    adrp x16, :got:first_work
    ldr x16, [x16, :got_lo12:first_work]
    br x16
END(to_library_by_got)

BEGIN(to_qsort)
    mov x2, 4
    b qsort
END(to_qsort)

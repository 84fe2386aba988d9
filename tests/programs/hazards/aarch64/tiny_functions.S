#include "assembly.h"

BEGIN(one_byte)
    ret
END(one_byte)

BEGIN(next_byte)
    ret
END(next_byte)

BEGIN(three_bytes)
    mov w0, w0
    ret
END(three_bytes)

BEGIN(call_first)
    mov x9, x30
    .cfi_register x30, x9
    bl where_from
LABEL(call_first_resumes)
    ret x9
END(call_first)

BEGIN(where_from)
    mov x0, x30
    ret
END(where_from)

BEGIN(system_call_first)
    mov x8, x0
    svc 0
    ret
END(system_call_first)

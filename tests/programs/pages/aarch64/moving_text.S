#include "assembly.h"

/* Pages that hold nothing but the code to be moved. The first is never called. */
.balign 4096
LABEL(moving_start)
BEGIN(unused)
    .fill 4, 4, 0
END(unused)

BEGIN(triple)
    add x0, x0, x0, lsl 1
    ret
END(triple)

BEGIN(answer)
    mov w0, 1
    ret
END(answer)

.balign 4096
.fill 1022, 4, 0
BEGIN(last_on_page)
    mov w0, 0
    ret
END(last_on_page)
LABEL(last_page)
BEGIN(spin)
    ENTER
1:  subs x0, x0, 1
    b.ne 1b
    LEAVE
    ret
END(spin)

/* Where these are as far apart as their stubs, all their jumps have the same bytes. */
.macro alike size
BEGIN(alike_\@)
    .rept 6
    nop
    .endr
    mov w0, \@
    ret
END(alike_\@)
    .fill (\size - 32) / 4, 4, 0
.endm

.balign 4096
.irp size, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256
    .rept 16384 / \size
    alike \size
    .endr
.endr

.balign 4096
LABEL(moving_end)

#include "assembly.h"

BEGIN(to_library)
    add $10, %rdi
    jmp first_work@PLT
END(to_library)

BEGIN(to_library_by_got)
    add $20, %rdi
    jmp *first_work@GOTPCREL(%rip)
END(to_library_by_got)

BEGIN(to_qsort)
    mov $4, %edx
    jmp qsort@PLT
END(to_qsort)

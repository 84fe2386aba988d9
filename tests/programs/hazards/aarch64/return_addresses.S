#include "assembly.h"

BEGIN(outer)
    ENTER
    blr x0
LABEL(outer_resumes)
    LEAVE
    ret
END(outer)

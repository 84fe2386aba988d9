/* Room for the launcher's code at the end of the vDSO. That is executable in every process, and
 * holds only section headers, which take more room than this. */
#pragma once

#include "launcher/target/space.h"

/* Each use has its own part. The value is how far before the end that begins. */
enum vdso_room {
    VDSO_INJECTION = 320,
    VDSO_CONTINUATION = 448,
};

/* 0 if the space has no vDSO. */
target_addr vdso_find_room(const struct space *space, enum vdso_room room);

/* Puts back the first `size` bytes of the room. */
void vdso_restore(struct space *space, enum vdso_room room, size_t size);

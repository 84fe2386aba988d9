/* Room for the launcher's code at the end of the vDSO. The vDSO is executable in every process, and
 * ends with its section headers, which nothing reads and which take more room than is used here. */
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

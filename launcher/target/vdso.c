#include "launcher/target/vdso.h"

#include <sys/auxv.h>

target_addr vdso_find_room(const struct space *space, enum vdso_room room)
{
    return space->vdso.end ? space->vdso.end - room : 0;
}

/* The bytes come from the launcher's own vDSO, since the target's may already have been changed. */
void vdso_restore(struct space *space, enum vdso_room room, size_t size)
{
    const uint8_t *own =
        (const uint8_t *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    target_addr address = vdso_find_room(space, room);
    if (own && address)
        space_write(space, address, own + (address - space->vdso.start), size);
}

/* Writes a plan into a process, and takes it out again. */
#pragma once

#include "launcher/target/space.h"

/* Writes the stubs. They do nothing until the sites are patched. */
bool patch_write_stubs(const struct space *space, const struct planting *planting);

/* Whether the bytes to be patched are those that were planned for. Also makes the kernel copy their
 * pages, which it would otherwise do while the process stands still. */
bool patch_claim_sites(struct space *space, const struct planting *planting);

/* With `in_phases`, the program is valid after every write, should the launcher be killed. */
bool patch_write_sites(struct space *space, const struct planting *planting, bool in_phases);

/* Puts the file's bytes back, in phases. */
bool patch_restore_sites(struct space *space, const struct planting *planting);

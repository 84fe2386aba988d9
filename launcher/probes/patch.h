/* Writes a plan into a process, and takes it out again. */
#pragma once

#include "arch/stub.h"
#include "launcher/target/space.h"

/* Writes the stubs. They do nothing until the sites are patched. */
bool patch_write_stubs(const struct space *space, const struct placed_plan *placed);

/* Whether the bytes to be patched are those that were planned for. `copies_pages` also makes the
 * kernel copy their pages, which it would otherwise do while the process stands still. */
bool patch_claim_sites(struct space *space, const struct placed_plan *placed, bool copies_pages);

/* With `in_phases`, the program is valid after every write, should the launcher be killed. */
bool patch_write_sites(struct space *space, const struct placed_plan *placed, bool in_phases);

/* Whether the program has left every patch as it was written. */
bool patch_sites_are_intact(struct space *space, const struct placed_plan *placed);

/* Puts the file's bytes back, in phases, whichever pages hold the code by now. What the program has
 * itself written or unmapped is left alone. The space's maps must be up to date. False if a patch
 * may remain. */
bool patch_restore_sites(struct space *space, const struct placed_plan *placed);

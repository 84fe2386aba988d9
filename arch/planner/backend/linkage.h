/* How calls reach a function: by the entries of a procedure linkage table (PLT), and with which
 * registers. */
#pragma once

#include "arch/planner/code.h"

/* The jump of the PLT entry at `address`, with the slot that it goes through as its target. False
 * if no PLT entry is there. */
bool linkage_jump_at(const struct code *code, struct decoder *decoder, link_addr address,
                     struct instruction *jump);

/* Where a branch to `address` ends up, after any veneers that a linker has put on its way. */
link_addr linkage_past_veneers(const struct code *code, link_addr address);

/* The register in which a call passes the integer or pointer at this position, from 1 up to
 * WATCH_MAX_ARGUMENTS. */
unsigned linkage_argument_register(unsigned position);

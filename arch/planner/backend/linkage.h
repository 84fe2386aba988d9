/* Recognizes the entries of a procedure linkage table (PLT). */
#pragma once

#include "arch/planner/code.h"

/* The jump of the PLT entry at `address`, with the slot that it goes through as its target. False
 * if no PLT entry is there. */
bool linkage_jump_at(const struct code *code, struct decoder *decoder, link_addr address,
                     struct instruction *jump);

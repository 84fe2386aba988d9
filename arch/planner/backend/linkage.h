/* Recognizes the entries of a procedure linkage table. */
#pragma once

#include "arch/planner/code.h"

/* The jump of the linkage stub at `address`, with the slot that it goes through as its target.
 * False if no such stub is there. */
bool linkage_jump_at(const struct code *code, struct decoder *decoder, link_addr address,
                     struct instruction *jump);

/* Finds five bytes for a jump within reach of a short one. */
#pragma once

#include "arch/planner/layout.h"

/* Gives the window at `head` an island: in padding, in the unused end of another window, or, with
 * `evict`, where instructions are moved out for it. The caller undoes a failure. */
bool island_place(struct layout *layout, link_addr head, bool evict);

/* The same, at exactly this address. */
bool island_place_at(struct layout *layout, link_addr head, link_addr address);

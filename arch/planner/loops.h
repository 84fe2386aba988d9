/* Which instructions are in a loop. If only a part of a loop moves to a stub, each round pays for
 * the jumps there and back, and a profile shows that as the function's own time. */
#pragma once

#include "arch/planner/layout.h"

/* Whether moving start..end would move an instruction of a loop that has not moved yet. */
bool loops_would_move(const struct layout *layout, const struct part *part, link_addr start,
                      link_addr end);

/* Widens the range to hold the whole of each loop that it overlaps. False if there is none. */
bool loops_enclose(const struct layout *layout, const struct part *part, link_addr *start,
                   link_addr *end);

/* Whether a loop starts at `address`, in no other loop, and is wholly in one window. */
bool loops_moved_from(const struct layout *layout, link_addr address);

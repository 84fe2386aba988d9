/* Which instructions are in a loop. If only a part of a loop moves to a stub, each round pays for
 * the jumps there and back, and a profile shows that as the function's own time. */
#pragma once

#include "arch/planner/layout.h"

/* The table for code->loop_blocks, for a range of `size` bytes. */
atomic_uint *loops_new_blocks(uint64_t size);

/* The survey must call this for each direct jump or branch within a part. Any thread may. */
void loops_note_branch(const struct code *code, const struct instruction *branch);

/* Whether moving start..end would move an instruction of a loop that has not moved yet. */
bool loops_would_move(const struct layout *layout, const struct part *part, link_addr start,
                      link_addr end);

/* Widens the range to hold the whole of each loop that it overlaps. False if there is none. */
bool loops_enclose(const struct layout *layout, const struct part *part, link_addr *start,
                   link_addr *end);

/* Whether a loop starts at `address`, in no other loop, and is wholly in one window. */
bool loops_moved_from(const struct layout *layout, link_addr address);

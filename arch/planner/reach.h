/* Divides a module's code among groups of stubs, so that a jump reaches from each site to its stub.
 * Stubs lie outside the module, so the middle of a very large one is out of reach. */
#pragma once

#include "arch/planner/code.h"

/* Gives a part of `size` bytes its group. Parts must come by address. False if it is out of reach.
 */
bool reach_join_group(struct code *code, struct part *part, uint64_t size);

/* The group as a plan has it, still with no stubs. */
struct stub_group reach_stub_group(const struct code *code, size_t index);

/* Whether a plain jump from the group's stubs is sure to reach `target`. */
static inline bool reach_is_direct(const struct stub_group *group, link_addr target)
{
    return target >= group->low && target <= group->high;
}

/* From a thread's shadow stack to the site of an allocation, in constant time for each call that
 * the thread has made. */
#pragma once

#include "base/array.h"
#include "base/types.h"

struct shadow_stack;

/* For each frame of a shadow stack that has TOKEN_HAS_NODE, the frame tree's node of its callers.
 */
typedef ARRAY(uint32_t) node_array;

/* The call came from an allocator, which accounts for it. */
#define SITE_IN_ALLOCATOR NO_INDEX

/* The heap's site for a call to an allocator with this stack pointer and return address. */
uint32_t sites_find(struct shadow_stack *shadow, node_array *nodes, uint32_t stack,
                    target_addr returns_to);

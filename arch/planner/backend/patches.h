/* The bytes that take control from a window's head to its stub. */
#pragma once

#include "arch/planner/layout.h"

/* That of the head, and that of its island. */
#define MAX_PATCHES_PER_WINDOW 2

/* How many bytes of the head are replaced. */
unsigned way_size(enum way way);

/* Fills in all but the original bytes, and returns how many patches there are. With `stays_call`,
 * the head is a call that goes to the stub. The layout's islands must be sorted by head. */
size_t patches_for_window(const struct layout *layout, const struct instruction *head,
                          bool stays_call, uint32_t stub, struct patch out[MAX_PATCHES_PER_WINDOW]);

/* The same for a call that tactics_can_retarget has allowed. */
struct patch patches_for_call(link_addr call, uint32_t stub);

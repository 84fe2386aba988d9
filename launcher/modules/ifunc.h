/* The functions that may stand behind a name that an IFUNC resolver binds. */
#pragma once

#include "arch/planner.h"
#include "symbols/image.h"

/* Adds the functions that the resolver at `address` may choose. False unless that is all of them.
 */
bool ifunc_find_choices(struct image *image, link_addr address, address_array *choices);

/* jemalloc maps memory when it starts and in its background threads, and so outside any call that
 * allocates. That memory has stale pointers to most blocks. Where jemalloc is linked into a module
 * that does other things too, this file tells its functions from the rest, even with no symbols. */
#pragma once

#include "base/index_map.h"
#include "symbols/image.h"

/* Adds to `functions` all that `allocator` reaches by direct calls and jumps, if the image has
 * jemalloc. Another allocator might share those with the program, so it adds none. */
void linked_jemalloc_find(struct image *image, link_addr allocator, struct index_map *functions);

bool linked_jemalloc_holds(struct image *image, const struct index_map *functions,
                           link_addr address);

/* Where an image's functions are defined, and whether the compiler has inlined them, from DWARF. */
#pragma once

#include "base/index_map.h"
#include "base/memory.h"
#include "symbols/image.h"

struct definitions;

/* The functions that are inlined in any of several images. They are known by symbol, since each
 * unit has its own entry for a function. A zeroed one is empty. */
struct inlined_set {
    struct index_map origins;
};

struct definition {
    char *file; /* The caller frees it. */
    uint32_t line;
    uint64_t origin; /* For inlined_set_has. */
};

/* Reads all of the image's DWARF, if it has any, and adds to `inlined`, which must outlive it. */
NEVER_NULL struct definitions *definitions_open(struct image *image, struct inlined_set *inlined);

/* Of the function at `address`. False if its debug information is missing or cannot be read whole.
 * Asking in order of address is fastest. */
bool definitions_find(struct definitions *definitions, link_addr address, struct definition *out);

void definitions_close(struct definitions *definitions);

bool inlined_set_has(const struct inlined_set *inlined, uint64_t origin);
void inlined_set_free(struct inlined_set *inlined);

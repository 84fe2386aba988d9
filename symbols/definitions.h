/* Where an image's functions are defined, and whether the compiler has inlined them, from DWARF. */
#pragma once

#include "base/memory.h"
#include "symbols/image.h"

struct definitions;

struct definition {
    char *file; /* The caller frees it. */
    uint32_t line;
    bool is_inlined; /* Somewhere in the image. */
};

/* Reads all of the image's DWARF, if it has any. */
NEVER_NULL struct definitions *definitions_open(struct image *image);

/* Of the function at `address`. False if its debug information is missing or cannot be read whole.
 * Asking in order of address is fastest. */
bool definitions_find(struct definitions *definitions, link_addr address, struct definition *out);

void definitions_close(struct definitions *definitions);

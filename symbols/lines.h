/* Source positions from DWARF, with the functions that were inlined there. */
#pragma once

#include "base/array.h"
#include "base/memory.h"
#include "symbols/image.h"

struct lines;

struct source_level {
    const char *inlined; /* The inlined function's symbol; NULL at the last level. */
    char *file;
    uint32_t line;
};

typedef ARRAY(struct source_level) source_levels;

/* It finds no lines if neither the image nor its debug file has DWARF. It may use their libelf
 * handles. */
NEVER_NULL struct lines *lines_open(struct image *image);

/* Why DWARF that exists could not be read so far, as a clause, or NULL. */
const char *lines_problem(const struct lines *lines);

/* The levels at `address`, innermost first; none if it has no line. They hold until the next call.
 * Asking in order of address is fastest. */
const source_levels *lines_find(struct lines *lines, link_addr address);

void lines_close(struct lines *lines);

/* Source positions from DWARF, with the functions that were inlined there. */
#pragma once

#include "base/array.h"
#include "base/memory.h"
#include "symbols/image.h"

struct lines;

/* Inlined code has several positions, called levels: its line in the inlined function, then the
 * line that calls that function, and so on out to the function that was not inlined. */
struct source_level {
    const char *inlined; /* The inlined function's symbol; NULL at the last level. */
    char *file;
    uint32_t line;
};

typedef ARRAY(struct source_level) source_levels;

/* If neither the image nor its debug file has DWARF, the result just finds no lines. It may use
 * their libelf handles, which are for one thread at a time. */
NEVER_NULL struct lines *lines_open(struct image *image);

/* If DWARF exists but some that was needed so far could not be read: the reason, worded to be part
 * of a message. Otherwise NULL. */
const char *lines_problem(const struct lines *lines);

/* The levels at `address`, innermost first; none if it has no line. They hold until the next call.
 * Asking in order of address is fastest. */
const source_levels *lines_find(struct lines *lines, link_addr address);

void lines_close(struct lines *lines);

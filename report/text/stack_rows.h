/* A stack as rows of a table, innermost first, with source positions and a row for each inlined
 * function. */
#pragma once

#include "report/text/listing.h"

/* Adds up to `depth` frames, from `frame` outwards. The first row takes the figures that the table
 * already has in its current row. With a `listing`, a frame with no line shows its module. Returns
 * the first frame that was left out, or NO_INDEX. */
uint32_t stack_rows_add(const struct profile *profile, const struct listing *listing,
                        struct table *table, uint32_t frame, uint32_t depth);

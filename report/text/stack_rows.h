/* A stack as rows of a table, innermost first, with source positions and a row for each inlined
 * function. */
#pragma once

#include "report/profile/heap_place.h"
#include "report/text/listing.h"

/* Adds up to `depth` frames, from `frame` outwards. The first row takes the figures that the table
 * already has in its current row. With a `listing`, a frame with no line shows its module. Returns
 * the first frame that was left out, or NO_INDEX. */
uint32_t stack_rows_add(const struct profile *profile, const struct listing *listing,
                        struct table *table, uint32_t frame, uint32_t depth);

/* The same for the stack of an allocation site, less its wrappers. */
void stack_rows_add_from(const struct profile *profile, struct table *table,
                         struct heap_place place, uint32_t depth);

/* Ends the row with the place alone. */
void stack_rows_add_place(const struct profile *profile, struct table *table,
                          struct heap_place place);

/* What an image's tables say about its code, in the form that the planner takes. */
#pragma once

#include "arch/ways_out.h"
#include "symbols/image.h"

/* Its segments, and the bytes that the loader rewrites. Enough to probe single functions. */
void code_facts_add_layout(struct planner_input *input, struct image *image);

/* The ways into its code that no instruction shows, and the ranges that must not change. With
 * `landings`, also where control arrives from frames that never return. */
void code_facts_add_tables(struct planner_input *input, struct image *image, bool landings);

/* Those of the function that holds `address`. None if no function does. */
struct ways_out code_facts_ways_out(struct image *image, link_addr address);

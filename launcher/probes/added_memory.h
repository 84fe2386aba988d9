/* The memory that the launcher adds to a target: the arena, and areas for stubs. */
#pragma once

#include "launcher/probes/probed_space.h"
#include "launcher/target/inject.h"

/* Gives the space its arena. The injection's thread is one of the space's, here and below. */
MUST_CHECK struct error *added_memory_map_arena(struct probed_space *space,
                                                struct injection *injection);

/* Finds free room for the plan's stubs within reach of its module, and maps more if it has to. */
MUST_CHECK struct error *added_memory_find_stub_room(struct probed_space *space,
                                                     struct injection *injection,
                                                     struct placed_plan *placed, bool is_library);

/* Under --counts, for each module that is new in the space: numbers the counters of its plan. */
MUST_CHECK struct error *added_memory_add_counters(struct probed_space *space,
                                                   struct probed_module *probed);

/* The two calls above may only have asked for their memory. This tells whether all of it is there.
 */
MUST_CHECK struct error *added_memory_confirm(struct injection *injection);

/* Marks the counts incomplete if a stub has found no ring in the ring directory. */
void added_memory_note_misses(const struct probed_space *space);

/* Unmaps all of it. No thread may use it any more. */
void added_memory_unmap_all(struct probed_space *space, struct injection *injection);

/* The place of an allocation site is where the program asked for the memory: the innermost call of
 * its stack that is not in a wrapper, such as xmalloc or a layer of the C++ or Rust library. */
#pragma once

#include "base/index_map.h"
#include "report/profile/profile.h"

struct heap_place {
    uint32_t frame; /* Never that of an inlined function. NO_INDEX if the stack is unknown. */
    uint32_t level; /* Among the lines of its location. */
};

/* Sets `wrapper_levels` in the locations. Called once, when the profile is loaded. */
void heap_place_find_wrappers(struct profile *profile);

/* `frame` is a site's. If its stack has only wrappers, the place is the outermost of them. */
struct heap_place heap_place_of(const struct profile *profile, uint32_t frame);

/* Equal for the places on one line of one function. */
struct index_key heap_place_key(const struct profile *profile, struct heap_place place);

/* Of its function, which may be an inlined one. Not yet printable. */
const char *heap_place_name(const struct profile *profile, struct heap_place place);

/* NULL if it is unknown. */
const struct profile_line *heap_place_line(const struct profile *profile, struct heap_place place);

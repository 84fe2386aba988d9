/* One thread's calls to allocators: pairs each entry with its result, and tells the heap. The
 * events may be garbage. */
#pragma once

#include "base/types.h"

struct track;

/* The calls that have not returned. A track makes its own at its first. */
struct requests;

/* False if the event is not an allocator's. */
bool requests_replay(struct track *track, uint64_t head, const uint64_t *payload);

void requests_finish(struct track *track);

/* One thread's calls to allocators: pairs each entry with its result, and tells the heap. The
 * events may be garbage. */
#pragma once

#include "base/types.h"

struct shadow_stack;

/* The calls that have not returned. A shadow stack makes its own at its first. */
struct allocator_calls;

/* False if the event is not an allocator's. */
bool allocator_calls_replay(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload);

void allocator_calls_finish(struct shadow_stack *shadow);

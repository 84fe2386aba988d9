/* One thread's calls to allocators: pairs each entry with its result, and tells the heap. The
 * events may be garbage. */
#pragma once

#include "launcher/features/heap/sites.h"

/* Listens to the shadow stack for as long as that lives. `sites` must outlive it. */
void allocator_calls_follow(struct shadow_stack *shadow, struct sites *sites);

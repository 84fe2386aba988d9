/* One thread's calls to allocators: pairs each entry with its result, and tells the heap of that
 * kind. The events may be garbage. */
#pragma once

#include "launcher/features/heap/kinds.h"

/* Listens to the shadow stack for as long as that lives. `kinds` must outlive it. */
void allocator_calls_follow(struct shadow_stack *shadow, struct kinds *kinds);

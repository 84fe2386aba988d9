/* The feature behind --heap. It watches the allocators (allocators.h), pairs their entries with
 * their results (allocator_calls.h), finds the stack of each call (sites.h), and keeps the live
 * blocks and the figures (heap.h) of each address space and kind (kinds.h). */
#pragma once

#include "launcher/features/feature.h"
#include "launcher/features/heap/allocator_names.h"
#include "launcher/stacks/stack_tree.h"

/* It keeps the heap's fields of `run` up to date. named_allocators_read must accept `allocators`.
 */
struct feature heap_profiler_create(struct frame_writer out, const struct replay *replay,
                                    struct run_record *run, const char *const *allocators,
                                    size_t count);

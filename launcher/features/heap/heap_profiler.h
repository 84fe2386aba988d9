/* The feature behind --heap. It watches the allocators (allocators.h), pairs their entries with
 * their results (allocator_calls.h), finds the stack of each call (sites.h), and keeps the live
 * blocks and the figures of each address space (heap.h). */
#pragma once

#include "launcher/features/feature.h"
#include "launcher/stacks/stack_tree.h"

/* It keeps the heap's fields of `run` up to date. */
struct feature heap_profiler_create(struct frame_writer out, const struct replay *replay,
                                    struct run_record *run);

/* The feature that takes timer samples: it picks the threads to stop, and records their stacks. */
#pragma once

#include "launcher/features/feature.h"
#include "launcher/stacks/stack_tree.h"

/* With `hz` 0 it takes no samples, and only records the names of threads. With `wall` it samples
 * blocked threads too. It adds each sample to `*count`. */
struct feature sampler_create(struct frame_writer out, struct replay *replay, uint32_t hz,
                              bool wall, uint64_t *count);

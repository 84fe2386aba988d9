/* Reads a process's memory into a graph of its blocks. Only pages that the process has written are
 * read, so it gets no new ones. */
#pragma once

#include "launcher/features/heap/block_graph.h"
#include "launcher/features/heap/range_set.h"
#include "launcher/target/space.h"

/* All memory outside the blocks is a root, except `rootless`. The space's maps must be fresh, and
 * `tid` is a thread that still has it. Returns NULL, or a clause on why some could not be read. */
const char *memory_sweep(const struct space *space, tid_t tid, const struct range_set *rootless,
                         struct block_graph *graph);

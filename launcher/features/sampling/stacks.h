/* The tree of sampled stacks with the time summed on each, and its way into the recording. */
#pragma once

#include "launcher/probes/probed_thread.h"
#include "launcher/stacks/stack_tree.h"
#include "symbols/unwind.h"

struct stacks;

/* Where a thread spent time. It is valid until stacks_empty. */
struct sample_place {
    struct stack_node *node; /* NULL for the profiler's own time, as in a stub. */
    const char *waits_in;    /* The system call that it is blocked in, or NULL. */
    uint32_t thread;
    uint32_t truncated; /* A bool, but the struct is hashed, so it has no padding. */
};

struct stacks *stacks_create(struct frame_writer out);

/* The node for `frames`, which it may shorten. */
struct stack_node *stacks_intern(struct stacks *stacks, const struct probed_thread *thread,
                                 unwind_frames *frames);

void stacks_charge(struct stacks *stacks, const struct sample_place *place, uint64_t count,
                   uint64_t ns);

/* The frame record of a node, which is written if it is new. */
uint32_t stacks_frame_record(struct stacks *stacks, struct stack_node *node);

/* Writes the sums, but for those whose names are yet to come from a JIT or a debuginfod server.
 * True if the tree should be emptied, to bound its size. */
bool stacks_checkpoint(struct stacks *stacks);

/* Writes all sums and empties the tree, which ends all places. */
void stacks_empty(struct stacks *stacks);

/* Writes the rest, and frees the tree. */
void stacks_finish(struct stacks *stacks);

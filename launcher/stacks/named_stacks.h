/* A tree of unwound stacks. Its frames get their functions when they are written, from a module's
 * symbols or from the map that a JIT has left. */
#pragma once

#include "launcher/modules/code_map.h"
#include "launcher/stacks/stack_tree.h"
#include "launcher/target/thread.h"
#include "symbols/unwind.h"

struct named_stacks {
    /* The origin of a place is its struct jit, if it has one. Its `function` is then the version of
     * its code. */
    struct stack_tree tree;
    struct process_jit *jits;
};

struct named_stacks named_stacks_create(struct frame_writer out);

/* The node for `frames`, which it may shorten. `code` is that of the thread's space. */
struct stack_node *named_stacks_intern(struct named_stacks *stacks, const struct thread *thread,
                                       const struct code_map *code, unwind_frames *frames);

void named_stacks_free(struct named_stacks *stacks);

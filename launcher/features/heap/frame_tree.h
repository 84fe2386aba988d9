/* The frame records of allocation stacks, shared by all processes of a run. The tree is bounded:
 * first recursion is folded, and then new stacks are cut short. */
#pragma once

#include "launcher/features/sampling/sampler.h"

#define FRAME_TREE_EXACT_DEPTH 128
#define FRAME_TREE_EXACT_NODES 20000
#define FRAME_TREE_MAX_NODES 100000

struct frame_tree;

/* Where a call was made. Hashed, so it has no padding. */
struct call_place {
    struct module *module; /* NULL: `address` is a run-time address, or 0 if it is not known. */
    link_addr address;
    uint64_t function; /* A function record, or NO_INDEX. */
};

struct frame_tree *frame_tree_create(struct modules *modules, struct sampler *sampler);

/* Nodes are numbered from 1. A stack's outermost frame has this parent. */
#define FRAME_TREE_ROOT 0

/* The node for `place`, called from the stack `parent`. */
uint32_t frame_tree_child(struct frame_tree *tree, uint32_t parent, const struct call_place *place);

uint32_t frame_tree_record(const struct frame_tree *tree, uint32_t node);

void frame_tree_free(struct frame_tree *tree);

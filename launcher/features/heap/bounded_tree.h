/* The stacks of allocations, shared by all processes of a run. Live blocks refer to them, so the
 * tree is never emptied. To bound it, first recursion is folded, and then new stacks are cut short.
 */
#pragma once

#include "launcher/stacks/stack_tree.h"

struct bounded_tree {
    struct stack_tree tree;
    bool is_cut;
};

/* The number of the node for `place`, called from the stack with the number `parent`, or from none
 * if that is 0. */
uint32_t bounded_tree_child(struct bounded_tree *bounded, uint32_t parent,
                            const struct code_place *place);

/* The frame record of the node with this number. */
uint32_t bounded_tree_record(const struct bounded_tree *bounded, uint32_t number);

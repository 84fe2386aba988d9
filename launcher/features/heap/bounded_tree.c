#include "launcher/features/heap/bounded_tree.h"

/* From either of these on, recursion is folded. */
#define EXACT_DEPTH 128
#define EXACT_NODES 20000

/* From this on, new stacks are cut short. */
#define MAX_NODES 100000

static struct stack_node *intern(struct stack_tree *tree, struct stack_node *parent,
                                 const struct code_place *place)
{
    return stack_tree_find(tree, parent, place) ?: stack_tree_add(tree, parent, place);
}

/* The innermost node of the stack `node` that is at this place, or NULL. */
static struct stack_node *find_above(struct stack_node *node, const struct code_place *place)
{
    while (node && memcmp(&node->key.place, place, sizeof *place) != 0)
        node = node->key.parent;
    return node;
}

/* A stack of just the innermost frame of `node`. There are no more of these than places. */
static struct stack_node *cut_above(struct bounded_tree *bounded, const struct stack_node *node)
{
    if (!bounded->is_cut)
        recording_add_note(bounded->tree.out.writer,
                           "Some allocation stacks lack their outer frames: the run has too many "
                           "different stacks. The totals and the innermost frames are exact.");
    bounded->is_cut = true;
    return intern(&bounded->tree, NULL, &node->key.place);
}

uint32_t bounded_tree_child(struct bounded_tree *bounded, uint32_t parent,
                            const struct code_place *place)
{
    struct stack_tree *tree = &bounded->tree;
    struct stack_node *caller = parent ? tree->nodes.items[parent - 1] : NULL;
    struct stack_node *node = stack_tree_find(tree, caller, place);
    uint32_t depth = caller ? caller->depth : 0;
    if (!node && (depth >= EXACT_DEPTH || tree->nodes.count >= EXACT_NODES))
        node = find_above(caller, place);
    if (node)
        return node->number;
    if (tree->nodes.count >= MAX_NODES && depth > 1)
        caller = cut_above(bounded, caller);
    return intern(tree, caller, place)->number;
}

uint32_t bounded_tree_record(const struct bounded_tree *bounded, uint32_t number)
{
    return stack_tree_record(&bounded->tree, bounded->tree.nodes.items[number - 1]);
}

#include "launcher/features/heap/frame_tree.h"

#include "launcher/replay/table.h"

struct known_place {
    struct call_place place;
    UT_hash_handle hh;
};

struct node {
    const struct known_place *known;
    uint32_t parent, depth, record;
};

struct frame_tree {
    struct modules *modules;
    struct sampler *sampler;
    struct known_place *places;
    ARRAY(struct node) nodes;
    struct table children; /* By place and parent. */
    bool is_cut;
};

struct frame_tree *frame_tree_create(struct modules *modules, struct sampler *sampler)
{
    struct frame_tree *tree = NEW(struct frame_tree);
    tree->modules = modules;
    tree->sampler = sampler;
    array_push(&tree->nodes, (struct node){.record = NO_INDEX});
    table_init(&tree->children);
    return tree;
}

static const struct known_place *intern_place(struct frame_tree *tree,
                                              const struct call_place *place)
{
    struct known_place *known;
    HASH_FIND(hh, tree->places, place, sizeof *place, known);
    if (known)
        return known;
    known = NEW(struct known_place);
    known->place = *place;
    HASH_ADD(hh, tree->places, place, sizeof *place, known);
    if (place->module)
        sampler_want_line(tree->sampler, place->module, place->address);
    return known;
}

static uint32_t write_frame(struct modules *modules, uint32_t parent,
                            const struct call_place *place)
{
    uint32_t module = place->module ? module_record(modules, place->module) : NO_INDEX;
    return recording_add_frame(
        modules->writer,
        &(struct frame_record){parent, module, (uint32_t)place->function, place->address});
}

static uint32_t intern_node(struct frame_tree *tree, uint32_t parent,
                            const struct known_place *known)
{
    struct slot fresh = {(uintptr_t)known, parent, .value = (uint32_t)tree->nodes.count};
    const struct slot *slot = table_find(&tree->children, fresh.key, parent);
    if (slot)
        return slot->value;
    struct node above = tree->nodes.items[parent];
    array_push(&tree->nodes,
               (struct node){known, parent, above.depth + 1,
                             write_frame(tree->modules, above.record, &known->place)});
    return table_add(&tree->children, fresh)->value;
}

/* The innermost node of the stack `node` that is at this place, or the root. */
static uint32_t find_above(const struct frame_tree *tree, uint32_t node,
                           const struct known_place *known)
{
    while (node != FRAME_TREE_ROOT && tree->nodes.items[node].known != known)
        node = tree->nodes.items[node].parent;
    return node;
}

/* A stack of just the innermost frame of `node`. There are no more of these than places. */
static uint32_t cut_above(struct frame_tree *tree, uint32_t node)
{
    if (!tree->is_cut)
        recording_add_note(tree->modules->writer,
                           "Some allocation stacks lack their outer frames: the run has too many "
                           "different stacks. The totals and the innermost frames are exact.");
    tree->is_cut = true;
    return intern_node(tree, FRAME_TREE_ROOT, tree->nodes.items[node].known);
}

uint32_t frame_tree_child(struct frame_tree *tree, uint32_t parent, const struct call_place *place)
{
    const struct known_place *known = intern_place(tree, place);
    const struct slot *slot = table_find(&tree->children, (uintptr_t)known, parent);
    if (slot)
        return slot->value;

    uint32_t depth = tree->nodes.items[parent].depth;
    if (depth >= FRAME_TREE_EXACT_DEPTH || tree->nodes.count >= FRAME_TREE_EXACT_NODES) {
        uint32_t earlier = find_above(tree, parent, known);
        if (earlier != FRAME_TREE_ROOT)
            return earlier;
    }
    if (tree->nodes.count >= FRAME_TREE_MAX_NODES && depth > 1)
        parent = cut_above(tree, parent);
    return intern_node(tree, parent, known);
}

uint32_t frame_tree_record(const struct frame_tree *tree, uint32_t node)
{
    return tree->nodes.items[node].record;
}

void frame_tree_free(struct frame_tree *tree)
{
    HASH_RELEASE(tree->places, free);
    array_free(&tree->nodes);
    free(tree->children.slots);
    free(tree);
}

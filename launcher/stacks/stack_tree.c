#include "launcher/stacks/stack_tree.h"

struct stack_node *stack_tree_find(const struct stack_tree *tree, struct stack_node *parent,
                                   const struct code_place *place)
{
    struct stack_key key = {parent, *place};
    struct stack_node *node;
    HASH_FIND(hh, tree->by_key, &key, sizeof key, node);
    return node;
}

struct stack_node *stack_tree_add(struct stack_tree *tree, struct stack_node *parent,
                                  const struct code_place *place)
{
    struct stack_node *node = NEW(struct stack_node);
    *node = (struct stack_node){.key = {parent, *place},
                                .number = (uint32_t)tree->nodes.count + 1,
                                .depth = parent ? parent->depth + 1 : 1,
                                .record = NO_INDEX,
                                .is_name_pending = parent && parent->is_name_pending};
    array_push(&tree->nodes, node);
    HASH_ADD(hh, tree->by_key, key, sizeof node->key, node);
    return node;
}

/* Its parent has been written. */
static void write_node(const struct stack_tree *tree, struct stack_node *node)
{
    const struct code_place *place = &node->key.place;
    struct frame_record frame = {.parent = node->key.parent ? node->key.parent->record : NO_INDEX,
                                 .module = NO_INDEX,
                                 .function = (uint32_t)place->function,
                                 .address = place->address};
    if (tree->name_frame)
        tree->name_frame(&tree->out, place, &frame);
    if (place->module) {
        frame.module = module_record(tree->out.modules, place->module);
        source_lines_want(tree->out.lines, place->module, place->address);
    }
    node->record = recording_add_frame(tree->out.writer, &frame);
}

uint32_t stack_tree_record(const struct stack_tree *tree, struct stack_node *leaf)
{
    AUTO_ARRAY ARRAY(struct stack_node *) unwritten = {0};
    for (struct stack_node *node = leaf; node && node->record == NO_INDEX; node = node->key.parent)
        array_push(&unwritten, node);
    while (unwritten.count)
        write_node(tree, unwritten.items[--unwritten.count]);
    return leaf ? leaf->record : NO_INDEX;
}

void stack_tree_clear(struct stack_tree *tree)
{
    HASH_RELEASE(tree->by_key, free);
    array_free(&tree->nodes);
}

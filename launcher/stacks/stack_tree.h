/* Interns call stacks. Stacks that begin with the same calls share nodes, and a node becomes one
 * frame record when that is first asked for. The tree's user bounds its size. */
#pragma once

#include "launcher/stacks/source_lines.h"

/* Where the frame records of all trees go. */
struct frame_writer {
    struct modules *modules;
    struct recording_writer *writer;
    struct source_lines *lines;
};

/* Where a frame is. It is hashed, so it has no padding. */
struct code_place {
    struct module *module; /* NULL: `address` is a run-time address, or 0 if it is not known. */
    link_addr address;
    uint64_t function; /* A function record, or NO_INDEX. */
    void *origin;      /* Only the user reads it. It tells apart places that are in no module. */
};

struct stack_node {
    struct stack_key {
        struct stack_node *parent; /* NULL for an outermost frame. */
        struct code_place place;
    } key;
    uint32_t number;      /* From 1 on. */
    uint32_t depth;       /* 1 for an outermost frame. */
    uint32_t record;      /* Use stack_tree_record. */
    bool is_name_pending; /* The user may set it in a new node. Its children inherit it. */
    UT_hash_handle hh;
};

struct stack_tree {
    struct frame_writer out;
    /* If not NULL, it completes each record just before that is written. */
    void (*name_frame)(const struct frame_writer *out, const struct code_place *place,
                       struct frame_record *frame);

    /* These start zeroed. */
    struct stack_node *by_key;
    ARRAY(struct stack_node *) nodes; /* By number, less one. */
};

/* The node for `place` when called from the stack `parent`, or NULL if there is none yet. */
struct stack_node *stack_tree_find(const struct stack_tree *tree, struct stack_node *parent,
                                   const struct code_place *place);

/* Adds that node, which must be new. */
struct stack_node *stack_tree_add(struct stack_tree *tree, struct stack_node *parent,
                                  const struct code_place *place);

/* The frame record of `leaf`, which is written with those of its callers if need be. NO_INDEX for
 * NULL. */
uint32_t stack_tree_record(const struct stack_tree *tree, struct stack_node *leaf);

/* Frees all nodes. The tree can be used again. */
void stack_tree_clear(struct stack_tree *tree);

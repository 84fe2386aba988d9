/* Finds the allocation site of a call to an allocator, from its thread's shadow stack. */
#pragma once

#include "launcher/features/heap/bounded_tree.h"
#include "launcher/features/heap/heap.h"
#include "launcher/replay/shadow_stack.h"
#include "launcher/replay/table.h"

/* What the threads of one address space share. */
struct sites {
    struct heap *heap;
    const struct code_map *code;
    struct bounded_tree *tree;
    uint32_t first_watch_id; /* See struct allocators. */
    bool is_pool;            /* So its calls count even if an allocator of the heap makes them. */

    /* Earlier answers, by a caller and a return address: a node of the tree, and a site of the
     * heap. */
    struct table known_nodes, known_sites;
};

/* Empties the two tables, which may be zeroed. Call it first, and whenever code was unmapped. */
void sites_forget_addresses(struct sites *sites);

/* Frees the two tables. */
void sites_free(struct sites *sites);

/* The call came from an allocator, which accounts for it. */
#define SITE_IN_ALLOCATOR NO_INDEX

/* The heap's site for a call to an allocator with this stack pointer and return address. */
uint32_t sites_find(struct sites *sites, struct shadow_stack *shadow, uint32_t stack,
                    target_addr returns_to);

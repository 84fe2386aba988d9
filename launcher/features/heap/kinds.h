/* The kinds of allocation in one address space: the heap, the program's own mappings, and the pool
 * of each function that --allocator names. Their blocks may lie inside each other's, so each kind
 * has a `struct heap` and sites of its own. */
#pragma once

#include "launcher/features/heap/allocators.h"
#include "launcher/features/heap/mappings.h"
#include "launcher/features/heap/sites.h"

enum {
    KIND_HEAP,
    KIND_MMAP,
    KIND_FIRST_POOL, /* From here on, in the order of the names. */
};

struct kinds {
    const struct allocators *allocators;
    ARRAY(struct sites) sites; /* By kind. */
    struct mappings mappings;
    /* The heap's blocks that were allocated for an owner, with that in place of the size. One that
     * was freed stays until its address is used again. */
    struct live_set owned;
};

/* The figures are recorded under `process`. */
struct kinds kinds_create(const struct allocators *allocators, struct bounded_tree *stacks,
                          const struct code_map *code, uint32_t process);

/* These do for each kind what the functions of heap.h and sites.h do. */
void kinds_inherit(struct kinds *kinds, struct kinds *parent);
void kinds_set_time(struct kinds *kinds, struct time_span span);
void kinds_forget_blocks(struct kinds *kinds);
void kinds_forget_addresses(struct kinds *kinds);
void kinds_checkpoint(struct kinds *kinds);
void kinds_finish(struct kinds *kinds);

/* The sum of each kind's most. */
struct heap_extent kinds_most(struct kinds *kinds);

/* A block of the heap now has this owner, or none if that is 0. */
void kinds_set_owner(struct kinds *kinds, target_addr address, target_addr owner);

/* The owner is gone, and with `frees` so are its blocks. */
void kinds_end_owner(struct kinds *kinds, target_addr owner, bool frees);

/* As heap_take, for the function of --allocator that has this role. `from` is set to the heap of
 * the pool that had the block. */
struct block kinds_take_from_pool(struct kinds *kinds, enum allocator_role role,
                                  target_addr address, struct heap **from);

static inline size_t kind_of_role(enum allocator_role role)
{
    if (role >= ALLOCATOR_FIRST_NAMED)
        return KIND_FIRST_POOL + allocator_name_of_role(role);
    return role >= ALLOCATOR_MMAP ? KIND_MMAP : KIND_HEAP;
}

static inline struct heap *kinds_heap(const struct kinds *kinds, size_t kind)
{
    return kinds->sites.items[kind].heap;
}

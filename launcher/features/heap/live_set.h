/* The blocks that are allocated, by address. Its memory follows their number, up and down. */
#pragma once

#include "base/array.h"
#include "base/types.h"

struct block {
    target_addr address; /* 0: no block. */
    uint64_t size;
    uint32_t site;
    uint32_t slice : 27; /* The number of the one in which it was allocated. See slices.h. */
    uint32_t turn : 4;   /* Its place among the heap's latest allocations, while it is one. */
    uint32_t is_lost : 1;
};

typedef ARRAY(struct block) block_list;

/* A zeroed one is empty. */
struct live_set {
    struct block *slots;
    size_t count, size;
    unsigned shift;
};

/* Returns the block that had the same address and is now gone, if any. */
struct block live_set_put(struct live_set *set, struct block block);

/* Removes and returns the block at `address`, if any. */
struct block live_set_take(struct live_set *set, target_addr address);

/* NULL if there is none. The pointer holds until the set changes. */
struct block *live_set_find(const struct live_set *set, target_addr address);

/* Starts to load what one of those will need. */
void live_set_prefetch(const struct live_set *set, target_addr address);

struct live_set live_set_copy(const struct live_set *set);

/* Leaves it empty. */
void live_set_free(struct live_set *set);

/* The mappings that a program has made by itself. They are the blocks of a heap of their own, but
 * any pages of them can be unmapped or mapped over. */
#pragma once

#include "launcher/features/heap/allocators.h"
#include "launcher/features/heap/heap.h"
#include "launcher/modules/code_map.h"

/* With only `heap` set, it is empty. */
struct mappings {
    struct heap *heap;
    void *ranges;  /* A tree of <search.h>. */
    uint64_t made; /* How many there have been. */
};

/* For whom memory is mapped. */
enum mapper {
    MAPPER_PROGRAM,
    MAPPER_ALLOCATOR, /* Of the heap, whose blocks account for it. */
    MAPPER_C_LIBRARY, /* For its own ends, such as the stacks of threads. */
};

/* For a call that returns here, and is not made during one to an allocator. */
enum mapper mappings_mapper_at(const struct code_map *code, const struct allocators *allocators,
                               target_addr returns_to);

/* The size of the pages that these bytes take up, or 0 if the kernel would refuse them. */
uint64_t mappings_whole_size(target_addr address, uint64_t size);

void mappings_add(struct mappings *mappings, target_addr address, uint64_t size, uint32_t site);

/* Takes these pages out of the mappings that there were when `made` had this value. */
void mappings_remove(struct mappings *mappings, target_addr address, uint64_t size, uint64_t made);

/* For a fork child, whose heap has inherited the blocks. */
void mappings_inherit(struct mappings *mappings, const struct mappings *parent);

/* Forgets them, and leaves the heap as it is. */
void mappings_clear(struct mappings *mappings);

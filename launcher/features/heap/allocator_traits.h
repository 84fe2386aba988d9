/* What a search for lost blocks must know of the allocator, beyond the memory that it has mapped.
 */
#pragma once

#include "launcher/features/heap/block_graph.h"
#include "launcher/features/heap/range_set.h"
#include "launcher/modules/code_map.h"

struct allocator_traits {
    /* glibc's main arena, or empty. It is among the C library's data, and points to the headers of
     * free chunks. Such a header may overlap the last word of the live block before it. */
    struct address_range main_arena;
    /* NULL unless the program can ask how large a block really is, and so may use all of it. */
    block_slack *slack;
};

struct allocator_traits allocator_traits_of(const struct code_map *code,
                                            const struct range_set *allocator_memory);

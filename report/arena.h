/* Many small allocations that are freed together: glibc's obstacks, on base/memory.h. */
#pragma once

#include <obstack.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define ARENA_BLOCK (32 * 1024)

static inline void *arena_new_block(long size)
{
    return memory_resize(NULL, (size_t)size, 1);
}

static inline struct obstack *arena_new(void)
{
    struct obstack *arena = NEW(struct obstack);
    obstack_specify_allocation(arena, ARENA_BLOCK, 0, arena_new_block, free);
    return arena;
}

/* Not zeroed. glibc's macro aligns by adding to a null pointer. */
__attribute__((no_sanitize("pointer-overflow"))) static inline void *
arena_alloc(struct obstack *arena, size_t size)
{
    return obstack_alloc(arena, (int)size);
}

static inline const char *arena_string(struct obstack *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(arena_alloc(arena, size), text, size);
}

/* Accepts NULL. */
static inline void arena_free(struct obstack *arena)
{
    if (arena)
        obstack_free(arena, NULL);
    free(arena);
}

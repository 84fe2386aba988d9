/* Many small allocations that are freed together: glibc's obstacks, on base/memory.h. */
#pragma once

#include <obstack.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define POOL_BLOCK (32 * 1024)

static inline void *pool_new_block(long size)
{
    return memory_resize(NULL, (size_t)size, 1);
}

static inline struct obstack *pool_new(void)
{
    struct obstack *pool = NEW(struct obstack);
    obstack_specify_allocation(pool, POOL_BLOCK, 0, pool_new_block, free);
    return pool;
}

/* Not zeroed. glibc's macro aligns by adding to a null pointer. */
__attribute__((no_sanitize("pointer-overflow"))) static inline void *
pool_alloc(struct obstack *pool, size_t size)
{
    return obstack_alloc(pool, (int)size);
}

static inline const char *pool_string(struct obstack *pool, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(pool_alloc(pool, size), text, size);
}

/* Accepts NULL. */
static inline void pool_free(struct obstack *pool)
{
    if (pool)
        obstack_free(pool, NULL);
    free(pool);
}

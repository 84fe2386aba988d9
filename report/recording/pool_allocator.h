/* Lets protobuf-c unpack a message into a pool, which frees it all at once. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/pool.h"

static inline void *pool_allocator_alloc(void *pool, size_t size)
{
    return pool_alloc(pool, size);
}

static inline void pool_allocator_free(void *pool, void *block)
{
    (void)pool;
    (void)block;
}

static inline ProtobufCAllocator pool_allocator(struct obstack *pool)
{
    return (ProtobufCAllocator){pool_allocator_alloc, pool_allocator_free, pool};
}

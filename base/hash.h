/* uthash and utlist, on the allocator of base/memory.h. Include this, not <uthash.h>. */
#pragma once

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define uthash_malloc(size) memory_alloc(1, size)
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>
#include <utlist.h>

/* Empties the table at `head`, whose handle is `hh`, and passes each item to `release`. */
#define HASH_RELEASE(head, release)                                                                \
    do {                                                                                           \
        __typeof__(head) hash_item = (head);                                                       \
        HASH_CLEAR(hh, head);                                                                      \
        while (hash_item) {                                                                        \
            __typeof__(head) hash_next = hash_item->hh.next;                                       \
            release(hash_item);                                                                    \
            hash_item = hash_next;                                                                 \
        }                                                                                          \
    } while (0)

/* Finds the entry of a table by a key of up to three numbers. A zeroed map is empty. */
#pragma once

#include "base/types.h"

struct index_key {
    uint64_t a, b, c;
};

struct index_map {
    struct index_entry *entries;
    struct text_entry *texts;
    struct obstack *pool;
    /* If set, this map starts with all that the other has, as a copy would. The other must not
     * change while this one is in use. */
    const struct index_map *under;
};

/* The key's index. A new key is given `next`. */
uint32_t index_map_intern(struct index_map *map, struct index_key key, size_t next);

/* The key's index, or NO_INDEX. */
uint32_t index_map_find(const struct index_map *map, struct index_key key);

void index_map_free(struct index_map *map);

/* The number that stands for a string in this map's keys: NULL is 0, and other strings count from 1
 * in the order first met. Unlike a hash, it is never the same for two that differ. */
uint64_t index_map_text(struct index_map *map, const char *text);

static inline uint64_t index_key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#include "report/index_map.h"

#include "base/hash.h"
#include "report/arena.h"

struct index_entry {
    struct index_key key;
    uint32_t index;
    UT_hash_handle hh;
};

static const struct index_entry *find(const struct index_map *map, const struct index_key *key)
{
    const struct index_entry *entry;
    HASH_FIND(hh, map->entries, key, sizeof *key, entry);
    return entry;
}

uint32_t index_map_find(const struct index_map *map, struct index_key key)
{
    const struct index_entry *entry = find(map, &key);
    return entry ? entry->index : NO_INDEX;
}

uint32_t index_map_intern(struct index_map *map, struct index_key key, size_t next)
{
    const struct index_entry *found = find(map, &key);
    if (found)
        return found->index;
    if (!map->arena)
        map->arena = arena_new();
    struct index_entry *entry = arena_alloc(map->arena, sizeof *entry);
    *entry = (struct index_entry){.key = key, .index = (uint32_t)next};
    HASH_ADD(hh, map->entries, key, sizeof key, entry);
    return entry->index;
}

void index_map_free(struct index_map *map)
{
    HASH_CLEAR(hh, map->entries);
    arena_free(map->arena);
    map->arena = NULL;
}

uint64_t index_key_text(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

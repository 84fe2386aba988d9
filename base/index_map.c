#include "base/index_map.h"

#include "base/hash.h"
#include "base/pool.h"

struct index_entry {
    struct index_key key;
    uint32_t index;
    UT_hash_handle hh;
};

struct text_entry {
    uint64_t number;
    UT_hash_handle hh;
    char text[];
};

static void *new_entry(struct index_map *map, size_t size)
{
    if (!map->pool)
        map->pool = pool_new();
    return pool_alloc(map->pool, size);
}

static const struct index_entry *find(const struct index_map *map, const struct index_key *key)
{
    const struct index_entry *entry;
    HASH_FIND(hh, map->entries, key, sizeof *key, entry);
    return entry || !map->under ? entry : find(map->under, key);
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
    struct index_entry *entry = new_entry(map, sizeof *entry);
    *entry = (struct index_entry){.key = key, .index = (uint32_t)next};
    HASH_ADD(hh, map->entries, key, sizeof key, entry);
    return entry->index;
}

void index_map_free(struct index_map *map)
{
    HASH_CLEAR(hh, map->entries);
    HASH_CLEAR(hh, map->texts);
    pool_free(map->pool);
    map->pool = NULL;
}

uint64_t index_map_text(struct index_map *map, const char *text)
{
    if (!text)
        return 0;
    size_t size = strlen(text);
    struct text_entry *entry;
    uint64_t known = 0;
    for (const struct index_map *layer = map; layer; layer = layer->under) {
        HASH_FIND(hh, layer->texts, text, size, entry);
        if (entry)
            return entry->number;
        known += HASH_COUNT(layer->texts);
    }
    entry = new_entry(map, sizeof *entry + size);
    entry->number = known + 1;
    memcpy(entry->text, text, size);
    HASH_ADD_KEYPTR(hh, map->texts, entry->text, size, entry);
    return entry->number;
}

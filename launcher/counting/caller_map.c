#include "launcher/counting/caller_map.h"

#include "base/kernel.h"

static size_t size_for(size_t count)
{
    return sizeof(struct shared_caller_map) + count * sizeof(struct rule_range);
}

/* Changes of the version are ordered with the writes between them. */
static void publish(struct caller_map *map, size_t from)
{
    struct shared_caller_map *shared = array_last(&map->memory)->start;
    __atomic_store_n(&shared->version, ++map->version, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(shared->ranges + from, map->ranges.items + from,
           (map->ranges.count - from) * sizeof(struct rule_range));
    shared->count = (uint32_t)map->ranges.count;
    __atomic_store_n(&shared->version, ++map->version, __ATOMIC_RELEASE);
}

static bool make_room(struct caller_map *map, size_t count)
{
    if (map->memory.count && size_for(count) <= array_last(&map->memory)->size)
        return true;
    size_t size = page_bytes();
    while (size < size_for(count))
        size *= 2;
    struct arena_pages pages = arena_borrow(map->arena, size);
    if (!pages.start)
        return false;
    array_push(&map->memory, pages);
    publish(map, 0);
    return true;
}

bool caller_map_open(struct caller_map *map, struct arena *arena, const struct caller_map *parent)
{
    *map = (struct caller_map){.arena = arena};
    if (parent)
        array_copy(&map->ranges, &parent->ranges);
    else
        array_push(&map->ranges, (struct rule_range){0, RULE_ASK});
    return make_room(map, map->ranges.count);
}

void caller_map_close(struct caller_map *map)
{
    array_each(pages, &map->memory)
        arena_give_back(map->arena, *pages);
    array_free(&map->memory);
    array_free(&map->ranges);
}

target_addr caller_map_address(const struct caller_map *map)
{
    return arena_address_of(map->arena, array_last(&map->memory)->start);
}

uint64_t caller_map_rule(const struct caller_map *map, target_addr address)
{
    return map->ranges.items[array_count_up_to(&map->ranges, start, address) - 1].rule;
}

static void append_range(rule_list *list, struct rule_range range)
{
    if (!list->count || array_last(list)->rule != range.rule)
        array_push(list, range);
}

static bool replace(struct caller_map *map, const struct rule_range *ranges, size_t count,
                    target_addr end)
{
    size_t before = ranges->start ? array_count_up_to(&map->ranges, start, ranges->start - 1) : 0;
    size_t after = array_count_up_to(&map->ranges, start, end);
    AUTO_ARRAY rule_list changed = {0};
    array_append(&changed, map->ranges.items, before);
    for (size_t i = 0; i < count; i++)
        append_range(&changed, ranges[i]);
    append_range(&changed, (struct rule_range){end, map->ranges.items[after - 1].rule});
    array_append(&changed, map->ranges.items + after, map->ranges.count - after);
    if (!make_room(map, changed.count))
        return false;
    map->ranges.count = 0;
    array_append(&map->ranges, changed.items, changed.count);
    publish(map, before);
    return true;
}

void caller_map_set(struct caller_map *map, const struct rule_range *ranges, size_t count,
                    target_addr end)
{
    if (ranges->start < end && !replace(map, ranges, count, end))
        replace(map, &(struct rule_range){ranges->start, RULE_ASK}, 1, end);
}

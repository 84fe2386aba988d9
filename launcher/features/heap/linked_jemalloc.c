#include "launcher/features/heap/linked_jemalloc.h"

#include "launcher/modules/code_facts.h"

/* Each of its messages starts with this. */
#define MESSAGE_PREFIX "<jemalloc>: "

static bool has_jemalloc(const struct image *image)
{
    const struct image_section *constants = image_section(image, ".rodata");
    return constants && constants->bytes &&
           memmem(constants->bytes, constants->size, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX));
}

static struct index_key key_of(struct image *image, link_addr address)
{
    return (struct index_key){.a = image_function_at(image, address)};
}

bool linked_jemalloc_holds(struct image *image, const struct index_map *functions,
                           link_addr address)
{
    return index_map_find(functions, key_of(image, address)) != NO_INDEX;
}

void linked_jemalloc_find(struct image *image, link_addr allocator, struct index_map *functions)
{
    if (linked_jemalloc_holds(image, functions, allocator) || !has_jemalloc(image))
        return;
    AUTO_ARRAY address_array pending = {0};
    array_push(&pending, allocator);
    while (pending.count) {
        link_addr address = pending.items[--pending.count];
        struct index_key key = key_of(image, address);
        if (key.a == NO_INDEX || index_map_find(functions, key) != NO_INDEX)
            continue;
        index_map_intern(functions, key, 0);
        struct ways_out ways = code_facts_ways_out(image, address);
        array_each(way, &ways.known)
            if (!way->is_slot)
                array_push(&pending, way->address);
        array_free(&ways.known);
    }
}

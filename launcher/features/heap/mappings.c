#include "launcher/features/heap/mappings.h"

#include <search.h>

#include "base/kernel.h"

/* A block of the heap, with the size that was asked for. */
struct range {
    target_addr start, end;
    uint64_t number;
};

/* Ranges in the tree do not overlap, so a search finds any one that overlaps its key. */
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

/* In a static program, only a name tells the C library's functions from the program's. */
static bool is_reserved(const char *symbol)
{
    return (symbol[0] == '_' && symbol[1] != 'Z' && symbol[1] != 'R') ||
           strncmp(symbol, "pthread_", strlen("pthread_")) == 0 ||
           strcmp(symbol, "allocate_stack") == 0;
}

/* A library of the user's may have an allocator linked in, and do much else. */
static bool is_allocator_library(const struct module *module, uint32_t first_id)
{
    bool has_malloc = false;
    array_each(watch, &module->watches)
        has_malloc |= watch->id == first_id + ALLOCATOR_MALLOC;
    return has_malloc && (!module->is_own || image_export(module->image, "malloc"));
}

static enum mapper mapper_by_module(const struct code_map *code, uint32_t first_id,
                                    const struct module *module, link_addr call)
{
    if (module != code->executable) {
        if (!is_allocator_library(module, first_id))
            return MAPPER_PROGRAM;
        return image_export(module->image, "__libc_start_main") ? MAPPER_C_LIBRARY
                                                                : MAPPER_ALLOCATOR;
    }
    const struct image_function *function =
        image_interpreter(module->image) ? NULL : image_function_holding(module->image, call);
    return function && function->symbol && is_reserved(function->symbol) ? MAPPER_C_LIBRARY
                                                                         : MAPPER_PROGRAM;
}

enum mapper mappings_mapper_at(const struct code_map *code, const struct allocators *allocators,
                               target_addr returns_to)
{
    const struct mapping *mapping = code_map_find(code, returns_to - 1);
    if (!mapping || !mapping->module)
        return MAPPER_PROGRAM;
    link_addr call = returns_to - 1 - mapping->bias;
    enum mapper mapper = mapper_by_module(code, allocators->first_id, mapping->module, call);
    return mapper == MAPPER_PROGRAM && allocators_hold_jemalloc(allocators, mapping->module, call)
               ? MAPPER_ALLOCATOR
               : mapper;
}

static void insert(struct mappings *mappings, struct range range)
{
    struct range *kept = NEW(struct range);
    *kept = range;
    while (!tsearch(kept, &mappings->ranges, compare_ranges))
        memory_report_exhaustion();
}

uint64_t mappings_whole_size(target_addr address, uint64_t size)
{
    return page_offset(address) || (address | size) > INT64_MAX / 2
               ? 0
               : page_floor(size + page_bytes() - 1);
}

static void keep_part(struct mappings *mappings, struct block block, struct range part)
{
    if (part.start >= part.end)
        return;
    insert(mappings, part);
    block.address = part.start;
    block.size = part.end - part.start;
    heap_restore(mappings->heap, block);
}

void mappings_remove(struct mappings *mappings, target_addr address, uint64_t size, uint64_t made)
{
    struct range pages = {.start = address, .end = address + mappings_whole_size(address, size)};
    AUTO_ARRAY ARRAY(struct range) newer = {0};
    for (struct range **node;
         pages.end != address && (node = tfind(&pages, &mappings->ranges, compare_ranges));) {
        AUTO_FREE struct range *range = *node;
        tdelete(range, &mappings->ranges, compare_ranges);
        if (range->number >= made) {
            array_push(&newer, *range);
            continue;
        }
        struct block block = heap_take(mappings->heap, range->start);
        if (!block.address)
            continue;
        heap_release(mappings->heap, block);
        keep_part(mappings, block, (struct range){range->start, pages.start, range->number});
        keep_part(mappings, block, (struct range){pages.end, range->end, range->number});
    }
    array_each(range, &newer)
        insert(mappings, *range);
}

void mappings_add(struct mappings *mappings, target_addr address, uint64_t size, uint32_t site)
{
    if (!address || !mappings_whole_size(address, size))
        return;
    mappings_remove(mappings, address, size, mappings->made);
    insert(mappings, (struct range){address, address + size, mappings->made++});
    heap_allocate(mappings->heap, address, size, site);
}

static void copy_range(const void *node, VISIT visit, void *mappings)
{
    if (visit == postorder || visit == leaf)
        insert(mappings, **(const struct range *const *)node);
}

void mappings_inherit(struct mappings *mappings, const struct mappings *parent)
{
    mappings->made = parent->made;
    twalk_r(parent->ranges, copy_range, mappings);
}

void mappings_clear(struct mappings *mappings)
{
    tdestroy(TAKE(mappings->ranges), free);
}

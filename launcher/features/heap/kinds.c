#include "launcher/features/heap/kinds.h"

struct kinds kinds_create(const struct allocators *allocators, struct bounded_tree *stacks,
                          const struct code_map *code, uint32_t process)
{
    struct kinds kinds = {.allocators = allocators};
    for (size_t kind = 0; kind < KIND_FIRST_POOL + allocators->named->count; kind++) {
        const char *name = kind == KIND_HEAP ? NULL
                           : kind == KIND_MMAP
                               ? "mmap"
                               : allocators->named->items[kind - KIND_FIRST_POOL].name;
        array_push(&kinds.sites,
                   (struct sites){.heap = heap_create(allocators->modules->writer, process, name),
                                  .code = code,
                                  .tree = stacks,
                                  .first_watch_id = allocators->first_id,
                                  .is_pool = kind >= KIND_FIRST_POOL});
    }
    kinds.mappings.heap = kinds_heap(&kinds, KIND_MMAP);
    kinds_forget_addresses(&kinds);
    return kinds;
}

void kinds_inherit(struct kinds *kinds, struct kinds *parent)
{
    for (size_t kind = 0; kind < kinds->sites.count; kind++)
        heap_inherit(kinds_heap(kinds, kind), kinds_heap(parent, kind));
    mappings_inherit(&kinds->mappings, &parent->mappings);
    kinds->owned = live_set_copy(&parent->owned);
}

void kinds_set_time(struct kinds *kinds, struct time_span span)
{
    array_each(sites, &kinds->sites)
        heap_set_time(sites->heap, span);
}

void kinds_forget_blocks(struct kinds *kinds)
{
    array_each(sites, &kinds->sites)
        heap_forget_blocks(sites->heap);
    mappings_clear(&kinds->mappings);
    live_set_free(&kinds->owned);
}

void kinds_forget_addresses(struct kinds *kinds)
{
    array_each(sites, &kinds->sites)
        sites_forget_addresses(sites);
}

void kinds_checkpoint(struct kinds *kinds)
{
    array_each(sites, &kinds->sites)
        heap_checkpoint(sites->heap);
}

void kinds_finish(struct kinds *kinds)
{
    array_each(sites, &kinds->sites) {
        heap_finish(sites->heap);
        sites_free(sites);
    }
    array_free(&kinds->sites);
    mappings_clear(&kinds->mappings);
    live_set_free(&kinds->owned);
}

struct heap_extent kinds_most(struct kinds *kinds)
{
    struct heap_extent sum = {0};
    array_each(sites, &kinds->sites) {
        struct heap_extent most = heap_most(sites->heap);
        sum.bytes += most.bytes;
        sum.blocks += most.blocks;
    }
    return sum;
}

void kinds_set_owner(struct kinds *kinds, target_addr address, target_addr owner)
{
    if (owner)
        live_set_put(&kinds->owned, (struct block){.address = address, .size = owner});
    else
        live_set_take(&kinds->owned, address);
}

void kinds_end_owner(struct kinds *kinds, target_addr owner, bool frees)
{
    AUTO_ARRAY ARRAY(target_addr) blocks = {0};
    for (size_t i = 0; i < kinds->owned.size; i++)
        if (kinds->owned.slots[i].address && kinds->owned.slots[i].size == owner)
            array_push(&blocks, kinds->owned.slots[i].address);
    array_each(address, &blocks) {
        live_set_take(&kinds->owned, *address);
        if (frees)
            heap_free(kinds_heap(kinds, KIND_HEAP), *address);
    }
}

/* How closely a pool belongs to a function that frees: pool_free is nearer to pool_alloc than to
 * arena_alloc. At least 1, or 0 if it is no pool. */
static size_t kinship(const struct named_allocator *pool, const char *name)
{
    size_t length = 0;
    while (name[length] && name[length] == pool->name[length])
        length++;
    return pool->arguments.size ? length + 1 : 0;
}

/* Nothing says which pool a function frees from, and several can have a block at one address: one
 * may wrap another, or cut up another's block. So the nearest that have one lose it. */
struct block kinds_take_from_pool(struct kinds *kinds, enum allocator_role role,
                                  target_addr address, struct heap **from)
{
    const named_allocator_list *named = kinds->allocators->named;
    const char *name = named->items[allocator_name_of_role(role)].name;
    struct block taken = {0};
    for (size_t tried = SIZE_MAX; tried && !taken.address;) {
        size_t nearest = 0;
        array_each(pool, named) {
            size_t near = kinship(pool, name);
            nearest = near < tried && near > nearest ? near : nearest;
        }
        for (size_t i = 0; nearest && i < named->count; i++) {
            if (kinship(&named->items[i], name) != nearest)
                continue;
            struct heap *heap = kinds_heap(kinds, KIND_FIRST_POOL + i);
            struct block block = heap_take(heap, address);
            if (taken.address) {
                heap_release(heap, block);
            } else {
                taken = block;
                *from = heap;
            }
        }
        tried = nearest;
    }
    return taken;
}

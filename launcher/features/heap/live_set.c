/* Open addressing with linear probing. A removal closes its gap, so there are no tombstones. */
#include "launcher/features/heap/live_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define SMALLEST_SIZE 1024

/* It shrinks when fewer than one in this many slots are used. That is far below the load at which
 * it grows, so a heap that goes up and down causes no rebuilding. */
#define SHRINKS_BELOW 32

/* The golden ratio spreads steps of one evenly, but bunches up steps of sixteen. */
static size_t home_of(const struct live_set *set, target_addr address)
{
    return ((address >> 4 | address << 60) * GOLDEN_RATIO) >> set->shift;
}

/* The slot with this address, or the free one where it would go. */
static struct block *probe(const struct live_set *set, target_addr address)
{
    size_t index = home_of(set, address);
    while (set->slots[index].address && set->slots[index].address != address)
        index = (index + 1) & (set->size - 1);
    return &set->slots[index];
}

void live_set_prefetch(const struct live_set *set, target_addr address)
{
    if (!set->slots)
        return;
    const struct block *home = &set->slots[home_of(set, address)];
    __builtin_prefetch(home, 1);
    __builtin_prefetch(home + 2, 1);
}

static void rebuild(struct live_set *set, size_t size)
{
    struct live_set old = *set;
    *set = (struct live_set){memory_alloc(size, sizeof(struct block)), old.count, size,
                             64U - (unsigned)__builtin_ctzl(size)};
    for (size_t i = 0; i < old.size; i++)
        if (old.slots[i].address)
            *probe(set, old.slots[i].address) = old.slots[i];
    free(old.slots);
}

struct block live_set_put(struct live_set *set, struct block block)
{
    if (set->count >= set->size / 2)
        rebuild(set, set->size ? set->size * 2 : SMALLEST_SIZE);
    struct block *slot = probe(set, block.address), former = *slot;
    set->count += !former.address;
    *slot = block;
    return former;
}

static void close_gap(struct live_set *set, size_t gap)
{
    size_t mask = set->size - 1;
    for (size_t at = (gap + 1) & mask; set->slots[at].address; at = (at + 1) & mask)
        if (((at - home_of(set, set->slots[at].address)) & mask) >= ((at - gap) & mask)) {
            set->slots[gap] = set->slots[at];
            gap = at;
        }
    set->slots[gap].address = 0;
}

struct block *live_set_find(const struct live_set *set, target_addr address)
{
    struct block *slot = set->count ? probe(set, address) : NULL;
    return slot && slot->address ? slot : NULL;
}

struct block live_set_take(struct live_set *set, target_addr address)
{
    struct block *slot = live_set_find(set, address);
    if (!slot)
        return (struct block){0};
    struct block block = *slot;
    close_gap(set, (size_t)(slot - set->slots));
    if (--set->count < set->size / SHRINKS_BELOW && set->size > SMALLEST_SIZE)
        rebuild(set, set->size / 2);
    return block;
}

struct live_set live_set_copy(const struct live_set *set)
{
    struct live_set copy = *set;
    if (set->slots)
        copy.slots = memcpy(memory_resize(NULL, set->size, sizeof(struct block)), set->slots,
                            set->size * sizeof(struct block));
    return copy;
}

void live_set_free(struct live_set *set)
{
    free(set->slots);
    *set = (struct live_set){0};
}

#include "launcher/replay/table.h"

#include <stdlib.h>

#include "base/memory.h"

#define FIRST_SIZE 64

/* A collision costs a mispredicted branch, so small tables are kept sparse. */
#define SPARSE_BELOW 65536

#define SPARE_SLOTS 32

static size_t home_count(const struct table *table)
{
    return table->size - SPARE_SLOTS;
}

/* NULL if the search runs into the last slot. */
static struct slot *place(struct table *table, const struct slot *slot)
{
    struct slot *free_slot = table_home(table->slots, table->shift, slot->key, slot->address);
    while (free_slot->key)
        free_slot++;
    if (free_slot == &table->slots[table->size - 1])
        return NULL;
    table->count++;
    *free_slot = *slot;
    return free_slot;
}

/* Moves the slots that `keep` accepts, or all, to a new array with at least `homes` places that a
 * hash can lead to. If a run of slots then reaches the end, it starts again with twice as many. */
static void rebuild(struct table *table, size_t homes, bool (*keep)(const struct slot *))
{
    struct table old = *table;
    for (size_t moved = 0; table->slots == old.slots || moved < old.size; homes *= 2) {
        if (table->slots != old.slots)
            free(table->slots);
        *table = (struct table){memory_alloc(homes + SPARE_SLOTS, sizeof(struct slot)), 0,
                                homes + SPARE_SLOTS,
                                64U - (unsigned)__builtin_ctzl(homes * sizeof(struct slot))};
        for (moved = 0; moved < old.size; moved++) {
            const struct slot *slot = &old.slots[moved];
            if (slot->key && (!keep || keep(slot)) && !place(table, slot))
                break;
        }
    }
    free(old.slots);
}

void table_init(struct table *table)
{
    *table = (struct table){0};
    rebuild(table, FIRST_SIZE, NULL);
}

struct slot *table_find(const struct table *table, uint64_t key, uint64_t address)
{
    return table_probe(table->slots, table->shift, key, address);
}

struct slot *table_add(struct table *table, struct slot slot)
{
    bool crowded = table->count >= home_count(table) / (table->size < SPARSE_BELOW ? 8 : 2);
    struct slot *placed = crowded ? NULL : place(table, &slot);
    while (!placed) {
        rebuild(table, home_count(table) * 2, NULL);
        placed = place(table, &slot);
    }
    return placed;
}

void table_filter(struct table *table, bool (*keep)(const struct slot *))
{
    rebuild(table, home_count(table), keep);
}

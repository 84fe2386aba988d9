#include "launcher/replay/table.h"

#include <stdlib.h>

#include "base/memory.h"

#define FIRST_SIZE 64

/* A collision costs a mispredicted branch, so small tables are kept sparse. */
#define SPARSE_BELOW 65536

static void rebuild(struct table *table, size_t size, bool (*keep)(const struct slot *))
{
    struct table old = *table;
    *table = (struct table){memory_alloc(size, sizeof(struct slot)), 0, size,
                            64U - (unsigned)__builtin_ctzl(size)};
    for (const struct slot *slot = old.slots; old.size--; slot++)
        if (slot->key && (!keep || keep(slot))) {
            *table_probe(table->slots, table->shift, slot->key, slot->address) = *slot;
            table->count++;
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
    struct slot *slot = table_probe(table->slots, table->shift, key, address);
    return slot->key ? slot : NULL;
}

struct slot *table_add(struct table *table, struct slot slot)
{
    if (table->count >= table->size / (table->size < SPARSE_BELOW ? 8 : 2))
        rebuild(table, table->size * 2, NULL);
    struct slot *place = table_probe(table->slots, table->shift, slot.key, slot.address);
    *place = slot;
    table->count++;
    return place;
}

void table_filter(struct table *table, bool (*keep)(const struct slot *))
{
    rebuild(table, table->size, keep);
}

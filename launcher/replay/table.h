/* One thread's table of what its events mean. Every call looks here, so an entry is found with one
 * multiplication and holds all that the call needs. */
#pragma once

#include "base/types.h"

struct slot {
    uint64_t key; /* 0 if the slot is free. */
    uint64_t address;
    uint64_t calls;
    uint32_t value;
    uint32_t timing;
};

struct table {
    struct slot *slots;
    size_t count, size;
    unsigned shift;
};

/* The slot with this key and address, or the free one where it would go. */
static inline struct slot *table_probe(struct slot *slots, unsigned shift, uint64_t key,
                                       uint64_t address)
{
    size_t index = ((key ^ address << 13) * UINT64_C(0x9e3779b97f4a7c15)) >> shift;
    struct slot *slot = &slots[index];
    while (__builtin_expect(slot->key != key || slot->address != address, 0) && slot->key) {
        index = (index + 1) & (UINT64_MAX >> shift);
        slot = &slots[index];
    }
    return slot;
}

void table_init(struct table *table);

/* The slot with this key and address, or NULL. */
struct slot *table_find(const struct table *table, uint64_t key, uint64_t address);

/* Adds a slot that is not there yet. All slots may move. */
struct slot *table_add(struct table *table, struct slot slot);

/* Keeps only the slots that `keep` accepts. */
void table_filter(struct table *table, bool (*keep)(const struct slot *));

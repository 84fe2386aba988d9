/* A hash table from two words to a number, for answers that are asked for at every event. A slot is
 * found with one multiplication, and the slot of an arc holds all that a call along it needs. */
#pragma once

#include "base/types.h"

struct slot {
    uint64_t key; /* 0 if the slot is free. */
    uint64_t address;
    uint32_t value; /* For an arc, its token. */

    /* Only for an arc. */
    uint32_t calls;      /* Since its shadow stack last wrote its sums. */
    uint32_t callee_tag; /* What the frame of such a call is tagged with. */
    uint32_t timing;     /* Where events have tick counts: indexes the shadow stack's timings. */
};

_Static_assert(sizeof(struct slot) == 32, "a hash is masked to give the offset of a slot");

struct table {
    struct slot *slots;
    size_t count, size; /* The size includes the spare slots. */
    unsigned shift;     /* From a hash to a byte offset. */
};

static inline struct slot *table_home(struct slot *slots, unsigned shift, uint64_t key,
                                      uint64_t address)
{
    uint64_t hash = (key + address * 8) * GOLDEN_RATIO;
    return (struct slot *)((uint8_t *)slots + (hash >> shift & -sizeof *slots));
}

/* The slot with this key and address, or NULL. A search needs no wrap-around, since the table ends
 * in spare slots, of which the last is always free. */
static inline struct slot *table_probe(struct slot *slots, unsigned shift, uint64_t key,
                                       uint64_t address)
{
    struct slot *slot = table_home(slots, shift, key, address);
    for (; __builtin_expect(slot->key != key, 0) || __builtin_expect(slot->address != address, 0);
         slot++)
        if (!slot->key)
            return NULL;
    return slot;
}

void table_init(struct table *table);

/* The slot with this key and address, or NULL. */
struct slot *table_find(const struct table *table, uint64_t key, uint64_t address);

/* Adds a slot that is not there yet. All slots may move. */
struct slot *table_add(struct table *table, struct slot slot);

/* Keeps only the slots that `keep` accepts. */
void table_filter(struct table *table, bool (*keep)(const struct slot *));

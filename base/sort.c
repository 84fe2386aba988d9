#include "base/sort.h"

#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define DIGIT_BITS 9
#define DIGITS (1U << DIGIT_BITS)

struct keyed_index {
    uint64_t key;
    size_t index;
};

static void sort_digit(const struct keyed_index *from, struct keyed_index *to, size_t count,
                       unsigned shift)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].key >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sort_by_key(void *items, size_t count, size_t item_size)
{
    if (count < 2)
        return;
    AUTO_FREE struct keyed_index *buffers = memory_resize(NULL, count, 2 * sizeof *buffers);
    struct keyed_index *order = buffers, *spare = buffers + count;
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(&order[i].key, (char *)items + i * item_size, sizeof order[i].key);
        order[i].index = i;
        varying |= order[i].key ^ order[0].key;
    }
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        sort_digit(order, spare, count, shift);
        struct keyed_index *sorted = spare;
        spare = order;
        order = sorted;
    }
    AUTO_FREE char *unsorted = memory_resize(NULL, count, item_size);
    memcpy(unsorted, items, count * item_size);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * item_size, unsorted + order[i].index * item_size, item_size);
}

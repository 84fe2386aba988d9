#include "base/array.h"

#include <sys/param.h>

#include "base/memory.h"

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = MAX(needed, MAX(*capacity * 2, 8));
    return memory_resize(items, *capacity, item_size);
}

/* Sorting by address in linear time. On the tables of a large program, qsort takes ten times as
 * long. */
#pragma once

#include <stddef.h>

/* Sorts a base/array.h array whose items begin with a 64-bit key. Equal keys keep their order. */
#define array_sort_by_key(array) sort_by_key((array)->items, (array)->count, sizeof *(array)->items)

void sort_by_key(void *items, size_t count, size_t item_size);

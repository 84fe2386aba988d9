/* Growable typed arrays. A zeroed one is empty. Growing moves the items. The macros take a pointer
 * to the array, and may evaluate it more than once. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef ARRAY(uint8_t) byte_array;

/* For a local array: `AUTO_ARRAY ARRAY(int) numbers = {0};`. */
#define AUTO_ARRAY AUTO_FREE

/* Makes room for `extra` more items. */
#define array_reserve(array, extra)                                                                \
    ((array)->items && (array)->capacity - (array)->count >= (extra)                               \
         ? (void)0                                                                                 \
         : (void)((array)->items =                                                                 \
                      array_grow((array)->items, &(array)->capacity, (array)->count + (extra),     \
                                 sizeof(__typeof__(*(array)->items)))))

/* Adds `extra` items, with no value yet, and returns the first. */
#define array_extend(array, extra)                                                                 \
    ({                                                                                             \
        size_t array_extra = (extra);                                                              \
        array_reserve(array, array_extra);                                                         \
        (array)->count += array_extra;                                                             \
        (array)->items + (array)->count - array_extra;                                             \
    })

/* Adds one item, given as a value or a compound literal. */
#define array_push(array, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(array)->items) array_item = (__VA_ARGS__);                                    \
        *array_extend(array, 1) = array_item;                                                      \
    } while (0)

#define array_append(array, source, number)                                                        \
    memcpy(array_extend(array, number), source, (number) * sizeof(__typeof__(*(array)->items)))

/* Makes `array` a copy of `source`. It is overwritten, not freed. */
#define array_copy(array, source)                                                                  \
    (*(array) = (__typeof__(*(array))){0},                                                         \
     (source)->count ? (void)array_append(array, (source)->items, (source)->count) : (void)0)

/* Gives an array that was copied as a struct its own items. */
#define array_unshare(array)                                                                       \
    do {                                                                                           \
        __typeof__(*(array)) array_shared = *(array);                                              \
        array_copy(array, &array_shared);                                                          \
    } while (0)

#define array_last(array) (&(array)->items[(array)->count - 1])

/* Loops with `item` pointing at each item. The array must not grow meanwhile. */
#define array_each(item, array)                                                                    \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                                                 \
    ((array)->count                                                                                \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

/* In an array sorted by `field`, how many items have a field that is at most `key`. */
#define array_count_up_to(array, field, key)                                                       \
    ({                                                                                             \
        size_t array_low = 0, array_high = (array)->count;                                         \
        while (array_low < array_high) {                                                           \
            size_t array_middle = array_low + (array_high - array_low) / 2;                        \
            if ((array)->items[array_middle].field <= (key))                                       \
                array_low = array_middle + 1;                                                      \
            else                                                                                   \
                array_high = array_middle;                                                         \
        }                                                                                          \
        array_low;                                                                                 \
    })

/* Adds an item, which must have no side effects, to an array that is sorted by `field`. */
#define array_insert_by(array, field, item)                                                        \
    ({                                                                                             \
        size_t array_place = array_count_up_to(array, field, (item).field);                        \
        (void)array_extend(array, 1);                                                              \
        memmove(&(array)->items[array_place + 1], &(array)->items[array_place],                    \
                ((array)->count - 1 - array_place) * sizeof *(array)->items);                      \
        (array)->items[array_place] = (item);                                                      \
    })

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t *capacity, size_t needed,
                                                  size_t item_size);

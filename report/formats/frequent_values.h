/* Finds the values that have most calls, or most time, in bounded memory.
 *
 * When the table is full, its lighter half is dropped. A value that comes after that may have been
 * dropped before, so its figures are only lower bounds. It starts with the weight that it may have
 * had, so that a value which is common from some time on is not dropped again and again. */
#pragma once

#include "base/array.h"
#include "base/hash.h"
#include "base/types.h"

struct frequent_value {
    uint64_t calls, ns;
    uint64_t unseen_weight; /* At most this much was dropped with it. */
    bool may_have_more;     /* Some of its calls may have been dropped. */
    bool lacks_time;        /* Some of its calls were not timed. */
    UT_hash_handle hh;
    char text[];
};

/* Start with `by_time` set or not, and the rest zeroed. */
struct frequent_values {
    bool by_time;
    bool has_dropped;
    uint64_t dropped_weight; /* No value that is not in the table has more. */
    struct frequent_value *table;
};

/* `ns` is NULL if the call was not timed. */
void frequent_values_add(struct frequent_values *values, const char *text, size_t length,
                         const uint64_t *ns);

typedef ARRAY(struct frequent_value *) frequent_value_list;

/* The heaviest first. The caller frees the array. */
frequent_value_list frequent_values_ranked(const struct frequent_values *values);

void frequent_values_free(struct frequent_values *values);

#include "report/formats/frequent_values.h"

#include <sys/param.h>

#define MAX_VALUES 4096

struct ranking {
    bool by_time, with_unseen;
};

static uint64_t weight_of(const struct frequent_value *value, struct ranking ranking)
{
    return (ranking.by_time ? value->ns : value->calls) +
           (ranking.with_unseen ? value->unseen_weight : 0);
}

static int compare_weights(const void *first, const void *second, void *ranking)
{
    const struct frequent_value *a = *(struct frequent_value *const *)first;
    const struct frequent_value *b = *(struct frequent_value *const *)second;
    return COMPARE(weight_of(b, *(struct ranking *)ranking),
                   weight_of(a, *(struct ranking *)ranking))
               ?: strverscmp(a->text, b->text);
}

static frequent_value_list sorted(const struct frequent_values *values, struct ranking ranking)
{
    frequent_value_list list = {0};
    for (struct frequent_value *value = values->table; value; value = value->hh.next)
        array_push(&list, value);
    if (list.count)
        qsort_r(list.items, list.count, sizeof *list.items, compare_weights, &ranking);
    return list;
}

static void drop_lighter_half(struct frequent_values *values)
{
    struct ranking ranking = {values->by_time, true};
    AUTO_ARRAY frequent_value_list list = sorted(values, ranking);
    for (size_t i = list.count / 2; i < list.count; i++) {
        values->dropped_weight = MAX(values->dropped_weight, weight_of(list.items[i], ranking));
        HASH_DEL(values->table, list.items[i]);
        free(list.items[i]);
    }
    values->has_dropped = true;
}

void frequent_values_add(struct frequent_values *values, const char *text, size_t length,
                         const uint64_t *ns)
{
    struct frequent_value *value;
    HASH_FIND(hh, values->table, text, length, value);
    if (!value) {
        if (HASH_COUNT(values->table) == MAX_VALUES)
            drop_lighter_half(values);
        value = memory_alloc(1, sizeof *value + length + 1);
        memcpy(value->text, text, length);
        value->unseen_weight = values->dropped_weight;
        value->may_have_more = values->has_dropped;
        HASH_ADD(hh, values->table, text, length, value);
    }
    value->calls++;
    value->ns += ns ? *ns : 0;
    value->lacks_time |= !ns;
}

frequent_value_list frequent_values_ranked(const struct frequent_values *values)
{
    return sorted(values, (struct ranking){values->by_time, false});
}

void frequent_values_free(struct frequent_values *values)
{
    HASH_RELEASE(values->table, free);
}

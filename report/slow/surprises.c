#include "report/slow/surprises.h"

#include <sys/param.h>

#include "base/memory.h"

/* How many times the usual number of calls is a surprise. */
#define SURPRISE_FACTOR 4

/* With fewer calls of a function elsewhere, nothing is usual for it. */
#define LEAST_OTHER_CALLS 2

static uint64_t calls_along(const struct profile *profile, uint32_t caller, uint32_t callee)
{
    for (size_t i = array_count_up_to(&profile->edges, caller, caller);
         i-- && profile->edges.items[i].caller == caller;)
        if (profile->edges.items[i].callee == callee)
            return profile->edges.items[i].calls;
    return 0;
}

static bool is_surprising(const struct surprise *edge)
{
    return edge->other_caller_calls >= LEAST_OTHER_CALLS && edge->caller_calls &&
           (double)edge->calls / (double)edge->caller_calls >
               SURPRISE_FACTOR * (double)edge->other_calls / (double)edge->other_caller_calls;
}

static int compare_surprises(const void *left, const void *right)
{
    const struct surprise *a = left, *b = right;
    return COMPARE(b->ns, a->ns) ?: COMPARE(b->calls, a->calls) ?: COMPARE(a->callee, b->callee);
}

static void compare_with_run(const struct profile *profile, const uint64_t *calls_inside,
                             struct surprise *edge)
{
    uint64_t all = calls_along(profile, edge->caller, edge->callee);
    uint64_t all_of_caller = profile->functions.items[edge->caller].calls;
    edge->caller_calls = calls_inside[edge->caller];
    edge->other_calls = all - MIN(all, edge->calls);
    edge->other_caller_calls = all_of_caller - MIN(all_of_caller, edge->caller_calls);
}

surprise_list surprises_find(const struct profile *profile, const struct breakdown *breakdown)
{
    const struct part *parts = breakdown->parts.items;
    size_t count = breakdown->parts.count;
    AUTO_FREE uint64_t *calls_inside = memory_alloc(profile->functions.count, sizeof *calls_inside);
    AUTO_FREE uint32_t *edge_of = memory_alloc(count, sizeof *edge_of);
    AUTO_ARRAY surprise_list edges = {0};
    CLEANUP(index_map_free) struct index_map known = {0};
    calls_inside[parts->function] = parts->calls;
    for (size_t i = 1; i < count; i++) {
        if (!parts[i].calls)
            continue;
        uint32_t caller = parts[parts[i].parent].function, callee = parts[i].function;
        edge_of[i] =
            index_map_intern(&known, (struct index_key){.a = caller, .b = callee}, edges.count);
        if (edge_of[i] == edges.count)
            array_push(&edges, (struct surprise){.caller = caller, .callee = callee});
        edges.items[edge_of[i]].calls += parts[i].calls;
        edges.items[edge_of[i]].ns += parts[i].ns;
        calls_inside[callee] += parts[i].calls;
    }
    array_each(edge, &edges)
        compare_with_run(profile, calls_inside, edge);

    surprise_list surprises = {0};
    AUTO_FREE bool *explained = memory_alloc(count, sizeof *explained);
    AUTO_FREE bool *listed = memory_alloc(edges.count, sizeof *listed);
    for (size_t i = 1; i < count; i++) {
        explained[i] = explained[parts[i].parent];
        if (explained[i] || !parts[i].calls || !is_surprising(&edges.items[edge_of[i]]))
            continue;
        if (!listed[edge_of[i]])
            array_push(&surprises, edges.items[edge_of[i]]);
        explained[i] = listed[edge_of[i]] = true;
    }
    array_sort(&surprises, compare_surprises);
    return surprises;
}

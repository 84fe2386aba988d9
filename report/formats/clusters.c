#include "report/formats/clusters.h"

#include "base/memory.h"

/* Past a page, neighbours share no TLB entry, so a cluster gains nothing by growing. */
#define MAX_CLUSTER_BYTES 4096

/* A function. The first of each cluster also holds the cluster's sums. */
struct member {
    uint32_t first, next, last;
    uint32_t caller; /* The likeliest, or NO_INDEX. */
    uint64_t caller_weight;
    uint64_t bytes, ns, calls;
    bool wanted;
};

/* Time decides. Calls tell apart the many functions that are too quick to be sampled. */
static int compare_heat(const void *left, const void *right, void *members)
{
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const struct member *a = (struct member *)members + i, *b = (struct member *)members + j;
    return COMPARE(b->ns, a->ns) ?: COMPARE(b->calls, a->calls) ?: COMPARE(i, j);
}

static int compare_density(const void *left, const void *right, void *members)
{
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const struct member *a = (struct member *)members + i, *b = (struct member *)members + j;
    unsigned __int128 a_bytes = a->bytes, b_bytes = b->bytes;
    return COMPARE(b->ns * a_bytes, a->ns * b_bytes)
               ?: COMPARE(b->calls * a_bytes, a->calls * b_bytes) ?: COMPARE(i, j);
}

static void find_callers(const struct profile *profile, struct member *members)
{
    array_each(edge, &profile->edges) {
        if (edge->caller >= profile->functions.count || edge->caller == edge->callee ||
            !members[edge->caller].wanted)
            continue;
        struct member *callee = &members[edge->callee];
        uint64_t weight =
            profile->functions.items[edge->callee].has_calls ? edge->calls : edge->samples;
        if (weight > callee->caller_weight) {
            callee->caller = edge->caller;
            callee->caller_weight = weight;
        }
    }
}

static void append_cluster(struct member *members, uint32_t to, uint32_t from)
{
    struct member *a = &members[to], *b = &members[from];
    if (to == from || a->bytes > MAX_CLUSTER_BYTES || b->bytes > MAX_CLUSTER_BYTES)
        return;
    members[a->last].next = from;
    a->last = b->last;
    a->bytes += b->bytes;
    a->ns += b->ns;
    a->calls += b->calls;
    for (uint32_t at = from; at != NO_INDEX; at = members[at].next)
        members[at].first = to;
}

void clusters_order(const struct profile *profile, uint32_t *functions, size_t count)
{
    if (!count)
        return;
    AUTO_FREE struct member *members = memory_alloc(profile->functions.count, sizeof *members);
    for (size_t i = 0; i < count; i++) {
        const struct profile_function *function = &profile->functions.items[functions[i]];
        members[functions[i]] = (struct member){.first = functions[i],
                                                .next = NO_INDEX,
                                                .last = functions[i],
                                                .caller = NO_INDEX,
                                                .bytes = function->size ?: 1,
                                                .ns = function->self_ns,
                                                .calls = function->calls,
                                                .wanted = true};
    }
    find_callers(profile, members);
    qsort_r(functions, count, sizeof *functions, compare_heat, members);
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &members[functions[i]];
        if (member->caller != NO_INDEX)
            append_cluster(members, members[member->caller].first, member->first);
    }

    AUTO_FREE uint32_t *clusters = memory_alloc(count, sizeof *clusters);
    size_t cluster_count = 0;
    for (size_t i = 0; i < count; i++)
        if (members[functions[i]].first == functions[i])
            clusters[cluster_count++] = functions[i];
    qsort_r(clusters, cluster_count, sizeof *clusters, compare_density, members);
    for (size_t i = 0; i < cluster_count; i++)
        for (uint32_t at = clusters[i]; at != NO_INDEX; at = members[at].next)
            *functions++ = at;
}

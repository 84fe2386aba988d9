/* Allocation sites in groups, ranked by one of their figures. */
#pragma once

#include "report/formats/format.h"
#include "report/profile/heap_place.h"

struct heap_ranking {
    enum sort_key key;
    size_t field; /* In struct heap_figures. */
    const char *name;
    const char *heading[2]; /* Of its column, if it is not among the usual ones. */
};

/* Fails if `key` is not one for allocation sites, or the profile has no heap or not that figure. */
MUST_CHECK struct error *heap_ranking_check(const struct profile *profile, enum sort_key key);

/* For a key from SORT_LIVE on. */
const struct heap_ranking *heap_ranking_for(enum sort_key key);

uint64_t heap_ranking_weight(const struct heap_ranking *ranking,
                             const struct heap_figures *figures);

struct heap_group {
    uint64_t weight;
    struct heap_place place; /* That of any one of its sites. */
    struct heap_figures figures;
};

typedef ARRAY(struct heap_group) heap_groups;

/* Joins the sites in focus that are on one line, and whose stacks agree for `depth` frames from
 * there. `focus` is NULL for the profile's own. The caller frees the items. */
heap_groups heap_groups_of(const struct profile *profile, const heap_site_list *sites,
                           uint32_t depth, const text_list *focus);

/* Sets their weights, and puts the heaviest first. Returns how many weigh anything. */
size_t heap_groups_rank(heap_groups *groups, enum sort_key key);

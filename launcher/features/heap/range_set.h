/* A set of addresses. A zeroed one is empty. */
#pragma once

#include "launcher/target/maps.h"

struct range_set {
    ARRAY(struct address_range) ranges; /* By address. None is empty, and no two touch. */
};

/* A range that ends before its start counts as empty. */
void range_set_add(struct range_set *set, struct address_range range);
void range_set_remove(struct range_set *set, struct address_range range);

/* The range that holds `address`, or else the first above it, or NULL. */
const struct address_range *range_set_from(const struct range_set *set, target_addr address);

bool range_set_holds(const struct range_set *set, target_addr address);

struct range_set range_set_copy(const struct range_set *set);
void range_set_free(struct range_set *set);

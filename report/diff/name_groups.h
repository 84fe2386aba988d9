/* Decides which functions of two builds are one row of a diff. Those with the same name are. So are
 * those that either build has folded into one, since that build cannot tell their calls apart. */
#pragma once

#include "base/index_map.h"
#include "report/profile/profile.h"

struct name_groups {
    struct index_map names;
    ARRAY(uint32_t) leaders; /* A union-find forest: for each name, its parent, or itself. */
};

/* Joins the names of each of the profile's functions. */
void name_groups_add(struct name_groups *groups, const struct profile *profile);

/* A number that is the same for all functions of a group, once both profiles are added. */
uint32_t name_groups_find(struct name_groups *groups, const struct profile_function *function);

void name_groups_free(struct name_groups *groups);

/* The function's label, but for a clone that of its original: each build makes its own clones. The
 * caller frees it. */
char *lasting_label(const struct profile_function *function);

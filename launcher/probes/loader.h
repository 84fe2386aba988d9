/* Keeps the code map in step with the dynamic loader, at a cost for each library that does not grow
 * with the number of libraries. */
#pragma once

#include "base/types.h"

struct probed_space;

/* What is known of the loader from its earlier requests. Zero it when a request may be missed. */
struct loader_view {
    bool has_begun, removes; /* Of the change that is under way. */
    target_addr last_link;   /* The last struct link_map of its list, or 0. */
};

/* At each of its requests, with `tid` waiting in it. False if it is in the middle of a change.
 * Otherwise the code map has been brought up to date. */
bool loader_refresh(struct probed_space *space, tid_t tid);

/* A call tree whose nodes open and close. Rows count from the first under the headings. */
#pragma once

#include "base/index_map.h"
#include "report/formats/tree.h"

/* The nodes that the user has opened or closed, by the keys of their paths. */
struct outline_choices {
    struct index_map index;
    ARRAY(bool) is_open;
};

struct outline {
    const struct profile *profile;
    bool reverse;
    struct call_tree tree;
    uint64_t *keys;                  /* By node. A path has the same in every tree. */
    struct outline_choices *choices; /* They outlast it. Set this before any other use. */
    ARRAY(uint32_t) rows;            /* The nodes that are in view. */
};

/* The outline must be freed even on failure. */
MUST_CHECK struct error *outline_build(const struct profile *profile, const struct view *view,
                                       struct outline *outline);

/* The row of the first node under which the weight divides, if none above it has been closed. */
size_t outline_first_branch(const struct outline *outline);

/* Finds the rows anew, as is due after any change, and returns them with their headings. */
struct table outline_lay_out(struct outline *outline, const struct style *style);

bool outline_is_open(const struct outline *outline, uint32_t node);
void outline_set_open(struct outline *outline, uint32_t node, bool is_open);

/* Opens the node and all under it that weighs over a thousandth of it, or closes those. */
void outline_set_all_open(struct outline *outline, uint32_t node, bool is_open);

/* The next node after `from`, or the one before, whose name matches. The search goes round once,
 * through closed nodes too, and opens the path to what it finds. NO_INDEX if there is none. */
uint32_t outline_search(struct outline *outline, uint32_t from, const char *pattern, bool forward);

/* Of a node that is in view. */
size_t outline_row_of(const struct outline *outline, uint32_t node);

void outline_free(struct outline *outline);
void outline_choices_free(struct outline_choices *choices);

/* The tree of call paths, by function, under one weight. */
#pragma once

#include "report/output/progress.h"
#include "report/profile/profile.h"
#include "report/profile/weight.h"

/* In place of a function. */
#define TREE_ROOT NO_INDEX
#define TREE_OTHER (NO_INDEX - 1)   /* The paths that did not fit. */
#define TREE_UNKNOWN (NO_INDEX - 2) /* Allocations with no stack. */

#define TREE_DEFAULT_NODES 250000

struct tree_node {
    uint32_t function;
    uint32_t parent;                    /* A lower index; NO_INDEX for node 0, the root. */
    uint32_t first_child, next_sibling; /* Heaviest first, then NO_INDEX. */
    uint32_t depth;                     /* 0 for the root. */
    bool recursive;                     /* Deeper calls of its function were folded into it. */
    bool repeats;         /* Only by timestamps: its function is also further up the path. */
    uint64_t self, total; /* Only the root's total can be 0. */
};

/* A part of the weight of the "other" nodes, of which only the last step of the path is known. */
struct tree_overflow {
    uint32_t function;
    uint32_t caller; /* Another function, or NO_INDEX. */
    uint64_t weight;
};

struct call_tree {
    enum weight weight; /* Never WEIGHT_DEFAULT. */
    ARRAY(struct tree_node) nodes;
    /* Empty if all paths fitted. Otherwise the figure of a path is a lower bound, but a function's
     * own weight is whole once these are added. A reversed tree has them in its nodes already. */
    ARRAY(struct tree_overflow) overflow;
};

struct tree_options {
    enum weight weight;
    bool reverse; /* Bottom-up: a node's children are its callers. With a focus, the first level has
                     the focused functions, each with all that it calls. */
    uint32_t max_nodes; /* Besides the "other" nodes. 0: TREE_DEFAULT_NODES. A replay may add as
                           many again, for the heavy paths that come late. */
    struct progress *progress; /* Or NULL. */
};

/* Calls and timestamps are replayed from the events. A call of a function that is already on the
 * path folds into that node; by timestamps, only if every function of the path stays on it, so that
 * each has the total of the flat profile. Sampled and heap stacks fold only a function that calls
 * itself. Paths start at their outermost focused function; those with none are left out. Fails if
 * the weight was not measured. `tree` must be freed even then. */
MUST_CHECK struct error *call_tree_build(const struct profile *profile,
                                         const struct tree_options *options,
                                         struct call_tree *tree);

void call_tree_free(struct call_tree *tree);

/* The node after `at` in a walk that meets each before its children, or NO_INDEX. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t at, bool into_children);

/* The function's label, or "[all]", "[other]" or "[unknown]". */
const char *tree_node_label(const struct profile *profile, const struct tree_node *node);

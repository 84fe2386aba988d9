/* The parts of --format tree, for a viewer that chooses the rows itself. */
#pragma once

#include "report/text/listing.h"

/* As call_tree_build, with the roots in the order in which they are shown. */
MUST_CHECK struct error *tree_build(const struct profile *profile, const struct view *view,
                                    struct call_tree *tree);

/* Prints nothing if all paths fitted. */
void tree_tell_of_overflow(const struct profile *profile, const struct call_tree *tree,
                           const struct view *view, FILE *out);

/* Each ends a row of the table. */
void tree_add_headings(const struct profile *profile, struct table *table, const struct view *view);
void tree_add_node(const struct listing *listing, struct table *table, const struct call_tree *tree,
                   const struct tree_node *node, const struct view *view);

/* Shortens the names of one table or trace, so that no two that differ come out the same. */
#pragma once

#include "base/array.h"
#include "base/index_map.h"

/* A zeroed one is empty. */
struct distinct_names {
    struct index_map fitted; /* From a label and a width to an entry of `texts`. */
    struct index_map owners; /* From a short name to the label that had it first. */
    ARRAY(char *) texts;
};

/* The label in at most `columns`. If another label has had that short name, it ends in a tag. The
 * result lives as long as `names`. */
const char *distinct_names_fit(struct distinct_names *names, const char *label, size_t columns);

void distinct_names_free(struct distinct_names *names);

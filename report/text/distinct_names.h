/* Shortens the names of one table or trace, so that no two that differ come out the same. */
#pragma once

#include "base/array.h"
#include "base/index_map.h"

/* One label at one width. */
struct fitted_name {
    uint64_t label; /* Its number. */
    char *text;
    uint32_t first; /* The first entry that was shortened to the same. */
    bool is_shared; /* In that entry: another label was, too. */
    bool is_final;  /* The text has been handed out. */
};

/* A zeroed one is empty. */
struct distinct_names {
    struct index_map fitted; /* From a label and a width to its entry. */
    struct index_map firsts; /* From a short name to the first entry that had it. */
    ARRAY(struct fitted_name) entries;
};

/* Tells of a label that is yet to come, so that an earlier one that looks like it gets a tag too.
 */
void distinct_names_expect(struct distinct_names *names, const char *label, size_t columns);

/* The label in at most `columns`. If another label is known to have that short name, it ends in a
 * tag. The result lives as long as `names`. */
const char *distinct_names_fit(struct distinct_names *names, const char *label, size_t columns);

void distinct_names_free(struct distinct_names *names);

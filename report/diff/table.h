/* A diff as a table, with the changes that are more than sampling noise first. The text report and
 * the page both show it. */
#pragma once

#include "report/diff/rows.h"

/* The time that a view compares: self time, or total time under --sort total. */
struct comparison {
    const struct diff *diff;
    enum sort_key key;
};

typedef ARRAY(const struct diff_row *) diff_row_list;

/* In the table's order. The caller frees the list. */
diff_row_list diff_changed_rows(const struct comparison *comparison);

/* Whether both sides have the row's time. */
bool diff_is_timed(const struct diff *diff, const struct diff_row *row);

uint64_t diff_time_of(const struct comparison *comparison, const struct diff_side *side);

/* Whether sampling alone could have made its change of time. */
bool diff_is_noise(const struct comparison *comparison, const struct diff_row *row);

/* "(new)", "(gone)", its module, or NULL. */
const char *diff_remark(const struct diff *diff, const struct diff_row *row);

/* What is compared, and what is left out. */
void diff_print_introduction(const struct diff *diff, const struct style *style, FILE *out);

/* Aligned columns for people to read, no wider than the page. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "report/text/distinct_names.h"
#include "report/text/style.h"

#define TABLE_MAX_COLUMNS 12

struct table_cell {
    size_t text; /* An offset in the table's `text`. */
    unsigned width;
    enum tone tone;
};

struct table_row {
    size_t first_cell;
    unsigned columns, indent, level;
    uint32_t subject;
};

/* Rows of figures, aligned right, that each end in a name. */
struct table {
    struct style style;
    bool
        cuts_ends; /* The names are lines of code, which lose their end rather than their middle. */
    unsigned columns; /* Of figures in the current row. */
    unsigned level;   /* If set, a number that stands before the name of the current row. */
    uint32_t subject; /* If set, the function that the current row is about, plus one. */
    unsigned widths[TABLE_MAX_COLUMNS];
    ARRAY(struct table_cell) cells;
    ARRAY(struct table_row) rows;
    ARRAY(char) text;
    struct name_room *rooms; /* Of each row, once the names are fitted. */
    struct distinct_names names;
};

/* All text must be printable already. Start with `struct table table = {.style = style};`. */
void table_figure(struct table *table, enum tone tone, const char *text);

/* A figure that says by how much `base` became `now`. `amount` is their distance, in its unit. */
void table_change(struct table *table, uint64_t base, uint64_t now, const char *amount,
                  bool is_noise);

/* Ends the row. A name that does not fit is shortened. `suffix` may be NULL, and follows if there
 * is room. A row with no figures is a line of its own. */
void table_name(struct table *table, enum tone tone, unsigned indent, const char *name,
                const char *suffix);

/* A row of headings, separated by '|'. The last is over the names. */
void table_headings(struct table *table, const char *headings);

/* Prints the rows and frees them. */
void table_print(struct table *table, FILE *out);

/* To print a part at a time: fit the names once, after the last row. All are fitted together, since
 * a name needs a tag also if its look-alike comes later. */
void table_fit_names(struct table *table);
void table_print_rows(struct table *table, size_t first, size_t count, FILE *out);

/* The whole name of a row, and its suffix. */
const char *table_row_name(const struct table *table, size_t row);
const char *table_row_suffix(const struct table *table, size_t row);

void table_free(struct table *table);

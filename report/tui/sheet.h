/* What one view shows of one snapshot: a head that stays in place, and rows that scroll. The rows
 * are lines of a text report, or a table of which only what is on the screen gets printed. */
#pragma once

#include "report/tui/follower.h"
#include "report/tui/outline.h"

enum view_kind {
    VIEW_FUNCTIONS,
    VIEW_CALLS,
    VIEW_TREE,
    VIEW_BOTTOM_UP,
    VIEW_SOURCE,
    VIEW_TRACE,
    VIEW_SLOW,
    VIEW_RUN,
    VIEW_KEYS,
    VIEW_COUNT
};

/* What the user has chosen to look at. Functions are given by their keys. */
struct place {
    enum view_kind kind;
    uint64_t function; /* Of the calls and the source. With none, the heaviest. */
    uint64_t zoom;     /* The function in focus, if any. */
    enum sort_key sort;
    enum weight weight;
    uint32_t thread; /* Of the trace, plus one. With 0, the busiest. */
    bool last_calls; /* The trace shows only those. */
};

/* All that a sheet depends on, but for its snapshot. What its view ignores is zero. */
struct request {
    struct place place;
    uint32_t most; /* Lines of a trace, or slow calls. */
    unsigned width;
};

/* Printed text, with the codes of style_tone. */
struct text_lines {
    char *text;
    size_t size;
    ARRAY(const char *) lines;
};

struct sheet {
    struct request request;
    struct snapshot *snapshot;
    const struct profile *profile;
    struct profile *zoomed; /* The snapshot's with another focus, or NULL. Shares its tables. */
    struct style style;

    struct text_lines head, body;
    struct table table; /* If it has rows, it stands in place of `body`. The first has headings. */
    size_t first_row;   /* Of the table, that scrolls. */
    struct outline *outline; /* What the table shows, or NULL. */

    size_t start_row; /* Where the cursor begins. */
    uint32_t thread;  /* Of a trace, or NO_INDEX. */
    bool has_more;    /* It ends only because of `most`. */
    bool is_replayed; /* Building it again would read all events again. */
};

/* An empty one, which holds the snapshot. */
struct sheet *sheet_new(const struct request *request, struct snapshot *snapshot);

/* Accepts NULL. */
void sheet_free(struct sheet *sheet);

/* What is printed to the stream becomes the lines when it is closed. */
FILE *text_lines_open(struct text_lines *lines);
void text_lines_close(struct text_lines *lines, FILE *stream);

/* Makes the table anew from the outline, if there is one. */
void sheet_lay_out(struct sheet *sheet);

size_t sheet_row_count(const struct sheet *sheet);

/* Both are allocated. Rows of text have no headings, which is NULL. */
char *sheet_headings(struct sheet *sheet);
char *sheet_row_text(struct sheet *sheet, size_t row);

/* The function that a row is about, or NULL. */
const struct profile_function *sheet_row_function(const struct sheet *sheet, size_t row);

/* The row that is about what `row` of an earlier sheet was, or else the nearest to that number. */
size_t sheet_same_row(const struct sheet *sheet, const struct sheet *earlier, size_t row);

/* Moves `*row` to the next match, or the one before. The search goes round, unless the sheet has
 * more. False if there is none. */
bool sheet_search(struct sheet *sheet, const char *pattern, bool forward, size_t *row);

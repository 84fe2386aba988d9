/* Turns events into the boxes of a chart of calls. One call can hold millions, so only the first
 * few, the weighty ones and some with values get a box each. A run of others shares one. */
#pragma once

#include "report/formats/call_label.h"
#include "report/page/data.h"

struct box {
    uint32_t function; /* NO_INDEX for a run of different ones. */
    uint32_t depth;
    uint64_t run;     /* How many calls in a row it stands for, or 0 for one that is its own. */
    uint64_t inner;   /* The calls under it that have no box. */
    char *label;      /* With its values, or NULL. */
    const char *edge; /* As call_edge_word. */
    bool timed;
    uint64_t start_ns, end_ns;
};

/* Start with the first five, and zeros. */
struct boxes {
    const struct profile *profile;
    uint32_t first_depth;
    size_t first_few; /* So many calls get a box whatever they are. */
    /* A call is weighty from this duration, or from this many calls under it. */
    uint64_t least_ns, least_calls;

    ARRAY(struct box) list; /* Each before those under it. */
    ARRAY(struct open_box) open;
    uint64_t calls, valued;
    struct label_writer labels;
};

/* The events must nest. */
void boxes_add(struct boxes *boxes, const struct call_event *event);

/* Starts again. No call may be open. */
void boxes_clear(struct boxes *boxes);

/* Writes the list, with times that count from the first box's start, and frees it. */
void boxes_put(struct boxes *boxes, struct page_data *data);

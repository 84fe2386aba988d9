/* Turns one thread's events into the lines of a trace, with repeated runs of calls folded. It
 * looks back over a window of lines, so its memory does not follow their number. Calls fold only if
 * they took about as long as each other, so that a slow one stands alone. */
#pragma once

#include "base/array.h"
#include "report/formats/call_label.h"

enum line_kind {
    LINE_OPEN,   /* A call that makes calls. */
    LINE_CLOSE,  /* Its end. */
    LINE_LEAF,   /* A whole call that makes none. */
    LINE_REPEAT, /* The `span` lines above happened `repeats` more times. */
};

struct trace_line {
    struct call_label label; /* Kept. */
    uint32_t depth;
    uint32_t span;
    uint8_t kind;       /* enum line_kind */
    uint8_t start, end; /* enum call_edge */
    bool timed;
    uint64_t repeats;
    uint64_t ns; /* Of the call, or of all the repeats. */
};

/* A finished call or a repeat, among those of one caller. */
struct folding_item {
    uint64_t shape; /* Equal for items with equal lines, but for the times. */
    uint64_t first_line, ns;
    uint32_t period; /* Of a repeat: how many items before it repeat. 0 for a call. */
};

struct folding_frame {
    uint64_t shape, first_line, start_ns;
    size_t first_item;
    struct call_label label;
    bool timed;
};

/* For one function, a duration of each kind that its calls have had, the latest first. */
typedef ARRAY(uint64_t) pace_list;

/* A zeroed one is ready. Lines are numbered from the start, over those already taken. */
struct folding {
    ARRAY(struct trace_line) lines;
    uint64_t lines_taken;
    ARRAY(struct folding_item) items;
    ARRAY(struct folding_frame) frames;
    ARRAY(pace_list) paces; /* By function. */
};

void folding_enter(struct folding *folding, const struct profile *profile,
                   const struct call_event *event);
void folding_leave(struct folding *folding, const struct call_event *event);

/* How many of the first `lines` are out of the window. At a thread's end, all are final. */
size_t folding_final_lines(const struct folding *folding);

/* Removes the first `count` of `lines`. */
void folding_take(struct folding *folding, size_t count);

void folding_free(struct folding *folding);

/* The output formats. Each is one function in report/formats/, and one row in format.c. */
#pragma once

#include <stdio.h>

#include "report/profile/call_tree.h"
#include "report/profile/profile.h"
#include "report/text/table.h"

enum sort_key {
    SORT_DEFAULT,
    SORT_SELF,
    SORT_TOTAL,
    SORT_CALLS,
    SORT_NAME,
    SORT_MAX,
    /* For heap sites. */
    SORT_LIVE,
    SORT_BYTES,
    SORT_COUNT,
    SORT_PEAK,
    SORT_LOST,
    SORT_SHORT_LIVED,
};

enum order_method {
    ORDER_FIRST_CALL,
    ORDER_C3
};

enum linker {
    LINKER_LLD,
    LINKER_GOLD
};

/* What the user chose to see. Zero is each field's default. */
struct view {
    struct style style;
    enum sort_key sort;
    uint32_t top;             /* At most this many rows. */
    uint32_t most_neighbours; /* At most this many callers, and callees, around a function. */
    uint32_t depth;           /* At most this many levels of a stack or a tree. */
    uint32_t last;            /* Only this many of each thread's calls: those that began last. */
    uint64_t longer_than_ns;  /* Only the calls that took at least this long. */
    bool closes_handlers;     /* Leave out what signal handlers call. */
    enum weight weight;
    bool reverse;
    bool skips_empty_rows;            /* Such as that of _init. */
    const char *module;               /* A glob, or NULL. */
    link_addr range_start, range_end; /* Of a histogram. The end is not part of it. */
    uint64_t bin;                     /* In bytes. */
    enum order_method order;
    enum linker linker;
    bool leaves_out_source;
    struct progress *progress; /* Or NULL. */
};

/* How many of `count` rows a `top` of so many, or of 0, lets through. */
static inline size_t rows_shown(size_t count, uint32_t top)
{
    return top && top < count ? top : count;
}

/* The caller flushes `out` and reports write errors. A long export stops once ferror(out). */
typedef struct error *format_writer(const struct profile *profile, const struct view *view,
                                    FILE *out);

enum format_kind {
    FORMAT_READABLE, /* For people: paged and coloured on a terminal. */
    FORMAT_DATA,     /* Text for other programs. */
    FORMAT_BINARY,   /* Never written to a terminal. */
};

/* Whether a format shows programs' arguments, which may hold secrets. */
enum format_arguments {
    ARGUMENTS_ALWAYS,
    ARGUMENTS_IF_ASKED, /* With --command-lines. */
    ARGUMENTS_NEVER,
};

struct format {
    const char *name;
    format_writer *write;
    enum format_kind kind;
    enum format_arguments arguments;
    const char *description;
};

/* Ends with a row of zeros. */
extern const struct format formats[];

format_writer format_text, format_flat, format_graph, format_threads, format_tree, format_trace,
    format_calls, format_slow, format_latency, format_crash, format_json, format_cyglog,
    format_histogram, format_heap, format_values, format_html, format_folded, format_callgrind,
    format_pprof, format_chrome, format_gmon, format_cygprof, format_order, format_unused,
    format_lcov;

/* The text report up to its flat profile. It is no format of its own. */
format_writer format_run;

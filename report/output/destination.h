/* Where a report goes: a file, standard output, or a pager. */
#pragma once

#include "report/options.h"
#include "report/output/stream.h"

struct destination {
    struct output_stream stream;
    struct style style;
    bool allows_progress; /* A bar on the terminal would not mix with the text, or with a pager. */
    const char *path;     /* NULL for standard output. */
    bool regular;         /* `path` is a regular file. */
    int old, draft; /* Both are -1, unless that file was there before and is to be replaced. */
    mode_t mode;    /* Of the file that replaces it. */
    pid_t pager;    /* Or 0. */
};

/* Refuses a symlink, a recording, and binary data for a terminal. With `has_values`, a file is
 * private, since recorded arguments may hold secrets. */
MUST_CHECK struct error *destination_open(const struct report_options *options, bool has_values,
                                          struct destination *destination);

/* Waits for the pager. Returns `error`, or else any failure to write; a closed pipe is none. A
 * new file that a failure left empty is removed, and so is one cut short. An old file is left as it
 * was after any failure. */
MUST_CHECK struct error *destination_close(struct destination *destination, struct error *error);

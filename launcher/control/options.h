/* cyglaunch's command line. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "launcher/modules/scope.h"
#include "launcher/target/procfs.h"

/* The strings belong to the argv that was parsed. */
struct options {
    struct scope scope;
    uint32_t sample_hz;    /* 0 for no samples. */
    unsigned reader_count; /* 0 for as many as are needed. */
    bool heap, wall, list, paused, no_children, wait_all, quiet, help, version;
    bool tree, no_cyglog;
    ARRAY(const char *) allocators; /* The values of --allocator. */
    number_list pids;               /* Empty unless attaching. */
    uint64_t keep_last_ns;          /* Or 0. */
    uint64_t duration_ns;           /* 0 for no limit. */
    const char *output;             /* The folder: "." by default. */
    struct obstack *prototypes;     /* Holds those of -a. NULL without any. */
    char **argv;                    /* The program and its arguments; NULL when attaching. */
};

/* Unless `help` or `version` is set, exactly one of `pids` and `argv` is. After an error there is
 * nothing to free. */
MUST_CHECK struct error *options_parse(int argc, char **argv, struct options *out);

void options_print_help(FILE *out);
void options_free(struct options *options);

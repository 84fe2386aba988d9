/* cygreport's command line. */
#pragma once

#include "report/format.h"

struct request {
    bool help, version;
    const struct format *format;
    struct view view;
    struct profile_filter filter;
    const char *output; /* NULL: standard output. */
    bool no_pager, command_lines;
    const char *annotate;
    ARRAY(const char *) diff_bases;
    bool has_limit;
    double limit_percent; /* Of --fail-above. */
    char **recordings;    /* Ends with NULL. */
};

/* The request points into argv. It must be freed even on failure. */
MUST_CHECK struct error *request_parse(int argc, char **argv, struct request *request);
void request_free(struct request *request);

/* Whether what it asks for holds programs' arguments. */
bool request_shows_arguments(const struct request *request);

void request_print_help(FILE *out);

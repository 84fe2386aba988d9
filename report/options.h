/* cygreport's command line. */
#pragma once

#include "report/diff/gate.h"
#include "report/formats/format.h"
#include "symbols/symbol_files.h"

struct report_options {
    bool help, version;
    const struct format *format;
    struct view view;
    struct profile_filter filter;
    const char *output; /* NULL: standard output. */
    bool tui, no_pager, command_lines;
    const char *annotate;
    ARRAY(const char *) diff_bases;
    bool has_limit, has_measures; /* --fail-above and --fail-on were given. */
    struct gate gate;
    bool says_inline, says_no_inline;
    struct symbol_files symbols; /* The filter points to these. */
    char **recordings;           /* Ends with NULL. */
};

/* The options point into argv. They must be freed even on failure. */
MUST_CHECK struct error *report_options_parse(int argc, char **argv,
                                              struct report_options *options);
void report_options_free(struct report_options *options);

/* Whether the output that they ask for can have inlined functions as frames. */
bool report_options_can_inline(const struct report_options *options);

/* Whether the output that they ask for holds programs' arguments. */
bool report_options_shows_arguments(const struct report_options *options);

void report_options_print_help(FILE *out);

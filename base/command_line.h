/* A command's options, parsed by getopt_long and described by --help, both from one table. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/types.h"

/* The first key for options that have no letter. */
#define LONG_OPTION_KEY 256

struct command_option {
    int key;           /* Its letter, or a number from LONG_OPTION_KEY up. */
    const char *name;  /* Without the dashes. */
    const char *value; /* What --help calls its value, or NULL. "[=WORD]" makes it optional. */
    const char *help;  /* Wrapped when printed. */
};

struct command_line {
    const char *program;
    const char *introduction, *epilogue; /* Printed as they are, around the options. */
    const struct command_option *options;
    size_t option_count;
    bool operand_ends_options;
};

/* `value` is NULL if there is none. The caller puts the option's name before an error. */
typedef struct error *option_handler(void *context, int key, const char *value);

/* Hands each option to `handle`, and points `operands` at the NULL-ended rest of argv. */
MUST_CHECK struct error *command_line_parse(const struct command_line *command, int argc,
                                            char **argv, option_handler *handle, void *context,
                                            char ***operands);

void command_line_print_help(const struct command_line *command, FILE *out);

/* A whole decimal number from `min` to `max`. */
MUST_CHECK struct error *command_line_number(const char *text, uint64_t min, uint64_t max,
                                             uint64_t *out);

/* A number with a unit from ns to h, or with none for seconds. */
MUST_CHECK struct error *command_line_time(const char *text, bool may_be_zero, uint64_t *ns);

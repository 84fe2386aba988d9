/* The first pass over a cyglog, which finds what must be known before its first line is shown. */
#pragma once

#include <stdio.h>

#include "symbols/image.h"

struct log_survey {
    int32_t correction; /* Lifts the lowest entry level to 0 if it is negative. */
    uint64_t bias;      /* What the log adds to the program's link-time addresses. */
    uint64_t entries, exits;
};

/* Fails on a bad line, and if the log cannot be placed in this program. */
MUST_CHECK struct error *log_survey(FILE *log, struct image *program, struct log_survey *out);

/* Prints the entries of a cyglog with their names, in the layout of CygProfiler's resolver. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/types.h"

/* A `log_path` of "-" is standard input. Prints nothing unless the whole log is sound. The caller
 * flushes `out` and reports write errors. If the log was cut, `cut` gets an allocated message that
 * says so. */
MUST_CHECK struct error *resolve_log(const char *program_path, const char *log_path, bool demangled,
                                     FILE *out, char **cut);

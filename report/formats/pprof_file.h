/* A gzipped pprof file, written a part at a time. Protocol buffers that follow each other read as
 * one message, with their repeated fields joined, so the whole is never in memory. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "report/formats/pprof.pb-c.h"

struct pprof_file;

MUST_CHECK struct error *pprof_file_open(FILE *out, struct pprof_file **file);

void pprof_file_put(struct pprof_file *file, const Pprof__Profile *part);

/* The text's index in the string table, to which it is added, made printable. NULL is "". */
int64_t pprof_file_string(struct pprof_file *file, const char *text);

/* Write errors show in ferror(out). */
void pprof_file_close(struct pprof_file *file);

/* The folder and the names of a run's three files. Nothing is ever overwritten.
 *
 * Only the recording exists while the program runs. The program may take the other two names, as
 * one that links the original CygProfiler does, or remove any file or the folder, as `make clean`
 * does. So the names are settled again at the end. */
#pragma once

#include "base/error.h"
#include "base/types.h"

enum output {
    OUTPUT_RECORDING,
    OUTPUT_REPORT,
    OUTPUT_CYGLOG,
    OUTPUT_COUNT
};

struct output_file {
    char *path; /* NULL unless this run created it. */
    int fd;     /* Or -1. */
};

struct output_files {
    char *prefix;      /* The folder and a slash, or nothing for the current folder. */
    char *real_folder; /* Its absolute path, or NULL. */
    pid_t pid;
    unsigned taken; /* The number after the pid in the names, or 0 for none. */
    struct output_file files[OUTPUT_COUNT];
};

/* Creates `folder` if it is missing, and checks that files can be made in it. */
MUST_CHECK struct error *output_files_open(struct output_files *set, const char *folder);

/* Creates the recording, under the first id for `pid` that leaves all three names free. */
MUST_CHECK struct error *output_files_start(struct output_files *set, pid_t pid);

/* Leaves the finished recording at its path and closed, and the text files up to `last` empty and
 * open, all under one id. */
MUST_CHECK struct error *output_files_settle(struct output_files *set, enum output last);

/* Removes the file, if this run created it. */
void output_file_remove(struct output_file *file);

void output_files_free(struct output_files *set);

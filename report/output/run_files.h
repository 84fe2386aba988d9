/* The three files that cyglaunch leaves: the recording, the text report and the cyglog. Nothing is
 * ever overwritten.
 *
 * Only the recording exists while the program runs. The program may take the other two names, as
 * one that links the original CygProfiler does, or remove any file or the folder, as `make clean`
 * does. So the names are settled again at the end. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "report/output/text_logs.h"
#include "report/recording/writer.h"

struct run_files;

/* Creates `folder` if it is missing, and checks that files can be made in it. */
MUST_CHECK struct error *run_files_open(const char *folder, struct run_files **out);

/* Starts the recording of `pid`, overwriting nothing. */
MUST_CHECK struct error *run_files_start(struct run_files *run, pid_t pid,
                                         struct recording_writer **writer);

/* For the launcher to fill in. */
struct text_logs *run_files_text_logs(struct run_files *run);

/* The run gets no cyglog, but for the text logs that the program itself asks for. */
void run_files_omit_cyglog(struct run_files *run);

/* Reads the finished recording and writes the report, and the cyglog or the text logs. Prints the
 * summary on `summary`, unless that is NULL. */
MUST_CHECK struct error *run_files_finish(struct run_files *run, FILE *summary);

/* Removes the recording if run_files_finish was not called. */
void run_files_close(struct run_files *run);

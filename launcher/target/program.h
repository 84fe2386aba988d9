/* Finds the program to run, as a shell would, and refuses one that cannot be profiled. */
#pragma once

#include "base/error.h"
#include "base/types.h"
#include "launcher/target/space.h"

#define EXIT_LAUNCHER_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* `path` is allocated. An error's errnum is ENOENT only if there is no such program. */
MUST_CHECK struct error *program_find(const char *name, char **path);

/* Whether executing the file gives privileges that ptrace would withhold. */
bool program_gains_privileges(const char *path);

/* Of a running process: the path of its executable, and the one that was given to exec, which may
 * be that of a link or a script. Each is allocated, or NULL if it cannot be read. */
char *program_path_of(tid_t tid);
char *program_run_as(const struct space *space, tid_t tid);

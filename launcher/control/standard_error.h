/* The launcher shares its standard error with the program, and needs it for the summary. But the
 * reader of a pipe or a socket sees its end only when every writer has closed it, and may be
 * waiting for that, as the starter of a daemon does. So once the run has closed it, the launcher
 * does too. */
#pragma once

#include <sys/stat.h>

#include "launcher/control/task.h"

/* A zeroed one is left alone. */
struct standard_error {
    bool is_watched;
    struct stat file;
    uint64_t next_look_ns;
    bool seemed_unused; /* At the last look. */
    int path_fd;        /* Names the pipe without holding it open, once it is closed. Or 0. */
};

/* For a launched program. */
void standard_error_watch(struct standard_error *stream);

/* Closes it if no traced process has had it open for a while. Returns when to call it again. */
uint64_t standard_error_tick(struct standard_error *stream, const struct task *tasks,
                             uint64_t now_ns);

/* Closes it now, if it is watched. */
void standard_error_close(struct standard_error *stream);

/* Opens it again, if it is a pipe that still has a reader. */
void standard_error_reopen(struct standard_error *stream);

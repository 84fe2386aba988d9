/* Starts the program under ptrace. */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "base/types.h"

/* Leaves it at its exec stop, which has been waited for, with `signal_mask` and all else that the
 * launcher inherited. On failure, sets `exit_status`. */
MUST_CHECK struct error *spawn_program(const char *path, char **argv, const sigset_t *signal_mask,
                                       pid_t *pid, int *exit_status);

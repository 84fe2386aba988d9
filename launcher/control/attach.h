/* Finds a running process, and seizes its threads. */
#pragma once

#include "launcher/control/tracer.h"

struct attach_target {
    pid_t pid, parent_pid;
    tid_t live_tid; /* The leader may have exited before its threads. */
};

/* `id` is the id of a process or of one of its threads. If that cannot be traced, the error says
 * what to do about it. */
MUST_CHECK struct error *attach_find(pid_t id, struct attach_target *target);

/* Plans while the process runs untraced, and then seizes it. The probes come with all_stop_step. */
MUST_CHECK struct error *attach_seize(struct tracer *tracer, const struct attach_target *target);

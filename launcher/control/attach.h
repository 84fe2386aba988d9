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

/* Whether any thread of the process has yet to exit. */
bool attach_is_alive(pid_t pid);

/* Plans the modules of a process while it runs untraced, if it can be read. */
void attach_plan(struct tracer *tracer, pid_t pid);

/* Seizes the process. The probes come with all_stop_step. */
MUST_CHECK struct error *attach_seize(struct tracer *tracer, const struct attach_target *target);

/* Follows a program's calls of cyg-profile.h, and marks in each thread's events which text log they
 * belong to. */
#pragma once

#include "launcher/control/tracer.h"

/* Answers WATCH_LOG_SWITCH. */
void log_switch_answer(struct tracer *tracer, struct thread *thread);

/* Takes up the state that the process reached while it had no probes. */
void log_switch_catch_up(struct tracer *tracer, struct process *process);

/* A fork child goes on logging: to its own log if the name has the pid in it. */
void log_switch_inherit(struct tracer *tracer, struct process *child, const struct process *parent);

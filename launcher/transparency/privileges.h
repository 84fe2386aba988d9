/* An exec under ptrace grants no privileges, so a setuid child is made to repeat its exec untraced.
 * The new image has hardly run, and its stack still holds the arguments and the environment as the
 * exec was given them. */
#pragma once

#include "launcher/control/tracer.h"

/* At an exec stop: detaches the thread if its program needs privileges, or is not a readable 64-bit
 * one, and says so in the recording. Returns whether it did. */
bool privileges_detach_at_exec(struct tracer *tracer, struct thread *thread);

/* At the exec stop of a process that is not to be recorded: detaches it, with its privileges. */
void privileges_detach_unwanted(struct tracer *tracer, pid_t pid);

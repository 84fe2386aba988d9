/* An exec under ptrace grants no privileges, so a setuid child is made to repeat its exec untraced.
 * The new image has hardly run, and its stack still holds the arguments and the environment as the
 * exec was given them. */
#pragma once

#include "launcher/modules/module.h"
#include "launcher/target/thread.h"

/* At the entry of execve, after an attach: whether its program has privileges and is not readable.
 * Repeating that exec takes calls that a killed launcher would leave half done, so the thread must
 * be detached before it. */
bool privileges_need_untraced_exec(struct thread *thread);

/* At an exec stop: detaches the thread if its program needs privileges, or is not a readable 64-bit
 * one, and says so in the recording. Returns whether it did. `executable` may be NULL. */
bool privileges_detach_at_exec(struct thread *thread, const struct module *executable,
                               struct recording_writer *writer);

/* At the exec stop of a process that is not to be recorded: detaches it, with its privileges.
 * `attached` is as in struct process. */
void privileges_detach_unwanted(pid_t pid, bool attached, struct modules *modules);

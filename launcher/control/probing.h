/* The occasions on which an address space gets probes. Each takes the steps of probes/plant.h, and
 * tells the recording and the features. */
#pragma once

#include "launcher/control/tracer.h"

/* At a thread's exec stop: maps the arena, and probes the executable and its loader. */
void probing_at_exec(struct tracer *tracer, struct task *task);

/* With the thread waiting in the dynamic loader: probes the new libraries. False if the thread has
 * to be stopped for that. */
bool probing_at_loader(struct tracer *tracer, struct task *task);

/* With all threads of a running program stopped, `any` among them: gives them rings, takes over
 * their calls in progress, and patches the code. */
void probing_activate(struct tracer *tracer, struct task *any);

/* Gives a stopped thread of an active space a ring. */
void probing_connect(const struct features *features, struct probed_thread *thread);

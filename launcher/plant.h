/* Keeps a process's probes in step with the modules that it maps. */
#pragma once

#include "launcher/tracer.h"

/* At a thread's exec stop: maps the arena, and probes the executable and its loader. */
void plant_at_exec(struct tracer *tracer, struct thread *thread);

/* With the thread stopped in the dynamic loader: forgets the modules that are gone, and probes the
 * new ones. No thread runs their code yet. */
void plant_at_loader(struct tracer *tracer, struct thread *thread);

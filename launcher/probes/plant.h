/* Keeps a process's probes in step with the modules that it maps. */
#pragma once

#include "launcher/control/tracer.h"

/* At a thread's exec stop: maps the arena, and probes the executable and its loader. */
void plant_at_exec(struct tracer *tracer, struct thread *thread);

/* With the thread waiting in the dynamic loader: forgets the modules that are gone, and probes the
 * new ones. No thread runs their code yet. False if the thread has to be stopped for that. */
bool plant_at_loader(struct tracer *tracer, struct thread *thread);

/* Code that is already running is probed in four steps, so that it stands still as briefly as can
 * be. The first and the third are slow, and the process runs meanwhile. */

void plant_plan(struct space *space, tid_t tid);

/* With `any` thread at rest: maps the memory. False if the space can have no probes. */
bool plant_place(struct tracer *tracer, struct thread *any);

void plant_write_stubs(struct tracer *tracer, struct space *space);

/* With all threads parked: gives them rings, and patches the sites. */
void plant_activate(struct tracer *tracer, struct thread *any);

/* Notes that `what` has no probes. Takes over the error. */
void plant_note_samples_only(struct tracer *tracer, const char *what, struct error *why);

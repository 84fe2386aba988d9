/* New threads, processes and images. */
#pragma once

#include "launcher/tracer.h"

/* At the parent's event. Returns the child if its own `first` stop has already been waited for. */
struct thread *birth_at_clone(struct tracer *tracer, struct thread *parent, struct stop *first);

/* At the child's first stop. */
void birth_first_stop(struct tracer *tracer, struct thread *child);

/* At an exec stop of `pid`: replaces its threads by one in the new image, with probes planted. */
struct thread *birth_at_exec(struct tracer *tracer, pid_t pid);

/* New threads, processes and images. */
#pragma once

#include "launcher/control/tracer.h"

/* At the parent's event: the child's id, or 0 if the parent has been killed since. */
tid_t lifecycle_announced(struct thread *parent);

/* At an exit stop: a process that the thread made as it was killed, which has no event, or 0. */
tid_t lifecycle_unannounced(const struct tracer *tracer, struct thread *parent);

/* Returns the child if its own `first` stop has already been waited for. */
struct thread *lifecycle_add_child(struct tracer *tracer, struct thread *parent, tid_t tid,
                                   struct stop *first);

/* A child has been killed before it was added. */
void lifecycle_forget(struct tracer *tracer, tid_t tid);

/* At the child's first stop. */
void lifecycle_first_stop(struct tracer *tracer, struct thread *child);

/* At an exec stop of `pid`: replaces its threads by one in the new image, with probes planted. */
struct thread *lifecycle_at_exec(struct tracer *tracer, pid_t pid);

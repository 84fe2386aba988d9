/* Follows clone, fork and exec. A child is known twice over, from its parent's event and from its
 * own first stop, and those come in either order. */
#pragma once

#include "launcher/control/tracer.h"

/* At the parent's event: the child's id, or 0 if the parent has been killed since. */
tid_t lifecycle_announced(struct thread *parent);

/* At an exit stop: a process that the thread made as it was killed, which has no event, or 0. */
tid_t lifecycle_unannounced(const struct tracer *tracer, struct thread *parent);

/* NULL if the child is known already, or is gone. */
struct task *lifecycle_add_child(struct tracer *tracer, struct task *parent, tid_t tid);

/* At a stop or the death of a thread that has no task: keeps a first stop until it is claimed. */
void lifecycle_at_unknown_stop(struct tracer *tracer, tid_t tid, struct stop stop);

/* Takes the first stop of a child. False if that has not come yet. */
bool lifecycle_claim_stop(struct tracer *tracer, tid_t tid, struct stop *first);

/* At the child's first stop. */
void lifecycle_first_stop(struct tracer *tracer, struct task *child);

/* At an exec stop of `pid`: replaces its tasks by one in the new image, with probes in. NULL if the
 * process has been detached. */
struct task *lifecycle_at_exec(struct tracer *tracer, pid_t pid);

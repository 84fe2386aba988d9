/* Removes the probes that a killed launcher left in a process. */
#pragma once

#include "launcher/tracer.h"

/* Whether the space has anything of an earlier launcher. It may be running. */
bool leftovers_find(struct space *space, tid_t tid);

/* With all threads parked: restores the code, and unmaps the old memory if no thread is still in
 * it. Returns false if one is; it will be out once it has run for a moment. */
bool leftovers_remove(struct tracer *tracer, struct thread *any);

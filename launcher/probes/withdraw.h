/* Takes the probes out of an address space whose threads are all stopped. `any` is one of them. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* Restores the code and the threads. The stubs stay, ready to be used again. If the code cannot be
 * written, the space stays active, and its events are thrown away from now on. */
void withdraw_probes(struct probed_thread *any);

/* After that: unmaps all that the launcher added. */
void withdraw_memory(struct probed_thread *any);

/* After both: keeps the modules that the space has now from getting probes again. */
void withdraw_plans(struct probed_space *space);

/* What a timed probe and a wait in the runtime cost on this machine. */
#pragma once

#include "base/types.h"

/* Runs timed probes in the calling thread, and returns the ticks that one event adds, shifted left
 * by `shift`. 0 if this process may not run generated code. */
uint64_t calibrate_probe_cost(unsigned shift);

/* The part of that which every machine shares. Each code takes a count, and calls an empty function
 * that often. The probed one logs an entry and an exit to `ring` for each call. */
struct ring_header;
uint64_t calibrate_compare(void *probed_code, void *bare_code, struct ring_header *ring,
                           unsigned shift);

/* The picoseconds that the runtime takes for one round of a wait. */
uint64_t calibrate_spin_ps(void);

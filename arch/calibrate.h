/* What a timed probe costs on this machine. */
#pragma once

#include "base/types.h"

/* Runs timed probes in the calling thread, and returns the ticks that one event adds, shifted left
 * by `shift`. 0 if this process may not run generated code. */
uint64_t calibrate_probe_cost(unsigned shift);

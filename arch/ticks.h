/* The counter that stubs read under --times. */
#pragma once

#include "arch/machine.h"
#include "base/types.h"

uint64_t ticks_now(void);

/* Whether the processor says that it counts at one rate in all its power states. */
bool ticks_claim_to_be_steady(void);

/* Tells the processor that this is a round of a busy wait. */
void ticks_pause(void);

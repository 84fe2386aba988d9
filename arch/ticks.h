/* The counter that stubs read under --times. */
#pragma once

#include <cpuid.h>

#include "base/types.h"

static inline uint64_t ticks_now(void)
{
    return __builtin_ia32_rdtsc();
}

/* The kernel's name for it. */
#define TICKS_CLOCK_SOURCE "tsc"

/* Whether the processor says that it counts at one rate in all its power states. */
static inline bool ticks_claim_to_be_steady(void)
{
    const unsigned power_leaf = 0x80000007, invariant_counter = 1U << 8;
    unsigned unused, features;
    return __get_cpuid(power_leaf, &unused, &unused, &unused, &features) &&
           features & invariant_counter;
}

static inline void ticks_pause(void)
{
    __builtin_ia32_pause();
}

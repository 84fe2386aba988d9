/* The counter that stubs read under --times. */
#pragma once

#include "base/types.h"

static inline uint64_t ticks_now(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void ticks_pause(void)
{
    __builtin_ia32_pause();
}

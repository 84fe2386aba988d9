#include "arch/ticks.h"

#include <cpuid.h>

uint64_t ticks_now(void)
{
    return __builtin_ia32_rdtsc();
}

bool ticks_claim_to_be_steady(void)
{
    const unsigned power_leaf = 0x80000007, invariant_counter = 1U << 8;
    unsigned unused, features;
    return __get_cpuid(power_leaf, &unused, &unused, &unused, &features) &&
           features & invariant_counter;
}

void ticks_pause(void)
{
    __builtin_ia32_pause();
}

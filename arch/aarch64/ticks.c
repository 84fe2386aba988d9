#include "arch/ticks.h"

#include "arch/aarch64/runtime.h"

unsigned ticks_shift(void)
{
    uint64_t frequency;
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return (unsigned)__builtin_clz((uint32_t)frequency | 1);
}

uint64_t ticks_now(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count << ticks_shift();
}

/* The architecture requires that. */
bool ticks_claim_to_be_steady(void)
{
    return true;
}

void ticks_pause(void)
{
    __asm__ volatile("isb");
}

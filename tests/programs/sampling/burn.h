/* Uses a known amount of CPU time. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "machine.h"

#define US INT64_C(1000)
#define MS INT64_C(1000000)

/* The empty statement at the end of such a function rules out a tail call. */
#define KEEP_FRAME() __asm__ volatile("")
#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

INLINE int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

INLINE void spin(int rounds)
{
    uint64_t value = 1;
    for (int i = 0; i < rounds; i++) {
        value *= value + 3;
        __asm__ volatile("" : "+r"(value));
    }
}

INLINE void burn(int64_t ns)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        spin(20000);
}

/* Lets a csmith program count its own calls, and state them as tests/programs/hazards does. With
 * COUNT_ARCS it counts as each function returns, and knows the caller; without, it counts on entry,
 * which leaves the compiler its tail calls. */
#pragma once

#include <stdio.h>

#define MAIN 0

#ifdef __clang__
#define COUNTED __attribute__((noinline))
#else
#define COUNTED __attribute__((noinline, noclone, no_icf))
#endif

static unsigned long arcs[LAST_FUNCTION + 1][LAST_FUNCTION + 1];

#ifdef COUNT_ARCS
static volatile int running = MAIN;

static inline __attribute__((always_inline)) void count_return(const int *caller)
{
    arcs[*caller][running]++;
    running = *caller;
}

#define COUNT_CALL(number)                                                                         \
    __attribute__((cleanup(count_return))) const int caller = running;                             \
    running = number
#else
#define COUNT_CALL(number) ++*(volatile unsigned long *)&arcs[MAIN][number]
#endif

__attribute__((destructor)) static void state_arcs(void)
{
    for (int caller = MAIN; caller <= LAST_FUNCTION; caller++)
        for (int callee = MAIN; callee <= LAST_FUNCTION; callee++) {
            if (!arcs[caller][callee])
                continue;
            char name[32] = "*";
#ifdef COUNT_ARCS
            snprintf(name, sizeof name, caller == MAIN ? "main" : "func_%d", caller);
#endif
            fprintf(stderr, "expect %s func_%d %lu\n", name, callee, arcs[caller][callee]);
        }
}

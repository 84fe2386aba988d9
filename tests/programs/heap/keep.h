/* What the heap's test programs share. A function whose name is a site makes its call to the
 * allocator itself, and not as a tail call. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SITE __attribute__((noinline, used))

/* Hides a block from the compiler, which may drop an allocation that is not used. */
static inline __attribute__((always_inline, no_instrument_function)) void *keep(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static inline __attribute__((always_inline, no_instrument_function)) size_t opaque(size_t size)
{
    __asm__ volatile("" : "+r"(size));
    return size;
}

#define CHECK(condition) ((condition) ? (void)0 : abort())

/* Says that it is ready, or has done a step, and waits for a line. Allocates nothing. */
static inline void await_step(int done)
{
    char text[32];
    int length = done ? snprintf(text, sizeof text, "done %d\n", done)
                      : snprintf(text, sizeof text, "ready %d\n", getpid());
    CHECK(write(STDOUT_FILENO, text, (size_t)length) == length && read(STDIN_FILENO, text, 1) == 1);
}

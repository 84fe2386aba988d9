/* Facts of the kernel's interface that its headers leave out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

/* Results that only a tracer sees: the call will be restarted, or turned into EINTR. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

/* What rt_sigaction takes. */
struct kernel_sigaction {
    uint64_t handler, flags, restorer, mask;
};

/* The size of a page is a multiple of this on every machine. */
#define MIN_PAGE_BYTES 4096

/* The kernel chooses it, so it is the same for the launcher and its targets. */
static inline uint64_t page_bytes(void)
{
    return (uint64_t)getpagesize();
}

static inline uint64_t page_offset(uint64_t address)
{
    return address & (page_bytes() - 1);
}

static inline uint64_t page_floor(uint64_t address)
{
    return address - page_offset(address);
}

static inline uint64_t page_ceiling(uint64_t address)
{
    return page_floor(address + page_bytes() - 1);
}

/* A signal's bit in the kernel's masks. */
static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* A standard signal merges with one that is pending. A real-time one queues behind it. */
static inline bool signal_is_standard(int signal)
{
    return signal < 32;
}

/* Marks are the tokens that stand for no call. Each is followed by words that are no tokens. They
 * say when the events around them happened, and let a reader start in the middle of a thread. */
#pragma once

#include "report/recording/records.h"

/* Follows TOKEN_STACK, and is followed by the arc of each open call, outermost first. */
struct __attribute__((packed)) stack_mark {
    uint32_t depth;
    uint32_t log;   /* As after TOKEN_LOG. */
    uint64_t ticks; /* With `timed`: the thread's clock. */
};

/* Follows TOKEN_CLOCKS: one moment by both clocks. Between two of these, they run in proportion. */
struct __attribute__((packed)) clocks_mark {
    uint64_t ticks; /* The thread's clock, which leaves out the profiler's time. */
    uint64_t run_ns;
};

/* TOKEN_TIME and TOKEN_STAMP are followed by a uint64_t on the run's clock. In a stamp, this bit
 * says that the call did not end before then, but may have ended later. */
#define STAMP_IS_BOUND (UINT64_C(1) << 63)

/* TOKEN_VALUES is followed by the number of a fetch (signature.h). Above that is how many frames at
 * the top have the stack pointer at which it was made. */
#define VALUES_FRAMES_SHIFT 24
#define VALUES_FETCH_MASK ((UINT32_C(1) << VALUES_FRAMES_SHIFT) - 1)

/* The size in bytes of what follows a token, without the arcs of a stack. */
static inline size_t mark_size(enum token_operation operation)
{
    switch (operation) {
    case TOKEN_LOG:
    case TOKEN_VALUES:
        return sizeof(uint32_t);
    case TOKEN_STACK:
        return sizeof(struct stack_mark);
    case TOKEN_TIME:
    case TOKEN_STAMP:
        return sizeof(uint64_t);
    case TOKEN_CLOCKS:
        return sizeof(struct clocks_mark);
    default:
        return 0;
    }
}

/* Makes a stopped thread run one system call, in such a way that it goes back to what it was doing
 * by itself if the launcher dies meanwhile. */
#pragma once

#include "arch/registers.h"

struct remote_call {
    long number;
    uint64_t arguments[6];
};

/* What the thread needs to find its way back. It goes on the thread's stack. */
struct remote_frame {
    uint64_t words[13];
};

/* One of a batch of calls. The batch stops at the first whose result is not the expected one. */
struct remote_step {
    struct remote_call call;
    int64_t expected;
};

#define REMOTE_CODE_MAX_SIZE 96

/* The code to put somewhere executable. */
const uint8_t *remote_code(size_t *size);

/* Fills `frame` so that the thread returns to `saved` with `signal_mask`. Returns its address. */
target_addr remote_frame_build(const struct registers *saved, uint64_t signal_mask,
                               struct remote_frame *frame);

/* The registers that run `call`. */
struct registers remote_call_registers(const struct registers *saved, target_addr code,
                                       target_addr frame, const struct remote_call *call);

/* The PC during the call, for code at `code`. */
target_addr remote_call_pc(target_addr code);

/* The registers that run the steps at `steps`, which must be below `frame`, and then trap at a
 * breakpoint. The last step must expect what no call returns. */
struct registers remote_batch_registers(const struct registers *saved, target_addr code,
                                        target_addr frame, target_addr steps);

/* At that trap: how many steps were run. The result register has the result of the last. */
size_t remote_batch_length(const struct registers *registers, target_addr steps);

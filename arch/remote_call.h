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

#define REMOTE_CODE_MAX_SIZE 64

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

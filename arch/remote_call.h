/* Makes a stopped thread run one system call, in such a way that it goes back to what it was doing
 * by itself if the launcher dies meanwhile. That takes nothing of the thread's stack, since a
 * thread can be stopped while its stack pointer holds any value. */
#pragma once

#include "arch/registers.h"

struct remote_call {
    long number;
    uint64_t arguments[6];
};

/* The code that makes the call, and all that the thread needs to find its way back. It goes into
 * executable memory, which need not be writable. */
struct remote_code {
    uint8_t bytes[REMOTE_CODE_SIZE];
};

/* One of a batch of calls. The batch stops at the first whose result is not the expected one. */
struct remote_step {
    struct remote_call call;
    int64_t expected;
};

/* The code for a thread that is to return to `saved` with `signal_mask`. */
struct remote_code remote_code_build(const struct registers *saved, uint64_t signal_mask,
                                     memory_reader *read, void *context);

/* Whether the bytes came from remote_code_build. */
bool remote_code_is_known(const struct remote_code *code);

/* For a thread that is anywhere in `code`, on its way through a single call: gives it the registers
 * that it would end with. Returns the signal mask that it would have then. */
uint64_t remote_code_leave(const struct remote_code *code, struct registers *registers);

/* The registers that run `call`, for code at `code`. */
struct registers remote_call_registers(const struct registers *saved, target_addr code,
                                       const struct remote_call *call);

/* The PC during the call. */
target_addr remote_call_pc(target_addr code);

/* The registers that run the steps at `steps`, and then trap at a breakpoint. The steps may serve
 * as the stack, and the flags are not kept. The last step must expect what no call returns. */
struct registers remote_batch_registers(const struct registers *saved, target_addr code,
                                        target_addr steps);

/* At that trap: how many steps were run. The result register has the result of the last. */
size_t remote_batch_length(const struct registers *registers, target_addr steps);

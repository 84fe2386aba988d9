/* The frame that the kernel builds for a signal handler. Its address is the stack pointer at the
 * handler's first instruction. machine.h has the offsets of its fields. */
#pragma once

#include "arch/registers.h"

/* The frame that a handler has returned from, given the stack pointer in the code that it returns
 * to, which calls rt_sigreturn. */
static inline target_addr signal_frame_below(target_addr sp)
{
    return sp - CALL_STACK_BYTES;
}

/* The frame that a thread which is entering rt_sigreturn returns from. */
static inline target_addr signal_frame_returned_from(const struct registers *registers)
{
    return signal_frame_below(registers_sp(registers));
}

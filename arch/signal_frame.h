/* The frame that the kernel builds for a signal handler. Its address is the stack pointer at the
 * handler's first instruction. */
#pragma once

#include <ucontext.h>

#include "arch/registers.h"

/* Offsets in the frame, which starts with the handler's return address. */
#define SIGNAL_FRAME_FIELD(field) (sizeof(target_addr) + offsetof(ucontext_t, field))
#define SIGNAL_FRAME_PC SIGNAL_FRAME_FIELD(uc_mcontext.gregs[REG_RIP])
#define SIGNAL_FRAME_SP SIGNAL_FRAME_FIELD(uc_mcontext.gregs[REG_RSP])
#define SIGNAL_FRAME_RESULT SIGNAL_FRAME_FIELD(uc_mcontext.gregs[REG_RAX])
#define SIGNAL_FRAME_ALTERNATE_STACK SIGNAL_FRAME_FIELD(uc_stack)

/* The frame that a thread which is entering rt_sigreturn returns from. */
static inline target_addr signal_frame_returned_from(const struct registers *registers)
{
    return registers_sp(registers) - sizeof(target_addr);
}

#include "arch/remote_call.h"

#include <sys/syscall.h>

#include "base/kernel.h"

extern const uint8_t remote_code_start[], remote_code_called[], remote_code_batch[],
    remote_code_end[];

const uint8_t *remote_code(size_t *size)
{
    *size = (size_t)(remote_code_end - remote_code_start);
    return remote_code_start;
}

/* What the kernel does on the way out of an interrupted system call when no handler runs. */
static void restart_interrupted_call(struct user_regs_struct *machine)
{
    if ((long)machine->orig_rax < 0)
        return;
    switch (-(long)machine->rax) {
    case ERESTARTSYS:
    case ERESTARTNOINTR:
    case ERESTARTNOHAND:
        machine->rax = machine->orig_rax;
        break;
    case ERESTART_RESTARTBLOCK:
        machine->rax = SYS_restart_syscall;
        break;
    default:
        return;
    }
    machine->rip -= SYSCALL_SIZE;
}

target_addr remote_frame_build(const struct registers *saved, uint64_t signal_mask,
                               struct remote_frame *frame)
{
    struct user_regs_struct back = saved->machine;
    restart_interrupted_call(&back);
    *frame = (struct remote_frame){{signal_mask, back.rax, back.rbx, back.rcx, back.rdx, back.rsi,
                                    back.rdi, back.r8, back.r9, back.r10, back.r11, back.eflags,
                                    back.rip}};
    return back.rsp - RED_ZONE - sizeof *frame;
}

struct registers remote_call_registers(const struct registers *saved, target_addr code,
                                       target_addr frame, const struct remote_call *call)
{
    struct registers registers = *saved;
    registers.machine.rip = code;
    registers.machine.rsp = frame;
    registers.machine.rbx = (uint64_t)call->number;
    registers.machine.orig_rax = UINT64_MAX; /* Nothing to restart. */
    for (unsigned i = 0; i < COUNT_OF(call->arguments); i++)
        registers_set_syscall_argument(&registers, i, call->arguments[i]);
    return registers;
}

target_addr remote_call_pc(target_addr code)
{
    return code + (target_addr)(remote_code_called - remote_code_start);
}

struct registers remote_batch_registers(const struct registers *saved, target_addr code,
                                        target_addr frame, target_addr steps)
{
    struct registers registers = *saved;
    registers.machine.rip = code + (target_addr)(remote_code_batch - remote_code_start);
    registers.machine.rsp = steps;
    registers.machine.rbx = frame;
    registers.machine.orig_rax = UINT64_MAX;
    return registers;
}

size_t remote_batch_length(const struct registers *registers, target_addr steps)
{
    return (registers->machine.rbx - steps) / sizeof(struct remote_step);
}

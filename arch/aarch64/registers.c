#include "arch/aarch64/registers.h"

#include "arch/frame.h"
#include "base/kernel.h"

target_addr registers_pc(const struct registers *registers)
{
    return registers->machine.pc;
}

/* A thread that is sent elsewhere makes no call again. */
void registers_set_pc(struct registers *registers, target_addr pc)
{
    if (pc == registers->machine.pc)
        return;
    if (registers_will_restart(registers)) {
        registers->machine.regs[X0] = registers->first_argument;
        registers->syscall = -1;
    }
    registers->machine.pc = pc;
    registers->machine.pstate &= ~(uint64_t)STATE_BRANCH_TYPE;
}

target_addr registers_sp(const struct registers *registers)
{
    return registers->machine.sp;
}

void registers_set_sp(struct registers *registers, target_addr sp)
{
    registers->machine.sp = sp;
}

target_addr registers_ring(const struct registers *registers)
{
    return registers->ring;
}

void registers_set_ring(struct registers *registers, target_addr ring)
{
    registers->ring = ring;
}

bool registers_are_native(const struct registers *registers)
{
    return !(registers->machine.pstate & STATE_32_BIT);
}

uint64_t registers_argument(const struct registers *registers, unsigned index)
{
    return registers->machine.regs[X0 + index];
}

uint64_t registers_go_argument(const struct registers *registers, unsigned index)
{
    return registers_argument(registers, index);
}

long registers_syscall(const struct registers *registers)
{
    return registers->syscall;
}

uint64_t registers_syscall_argument(const struct registers *registers, unsigned index)
{
    return index ? registers->machine.regs[X0 + index] : registers->first_argument;
}

void registers_set_syscall_argument(struct registers *registers, unsigned index, uint64_t value)
{
    if (index)
        registers->machine.regs[X0 + index] = value;
    else
        registers->first_argument = value;
}

long registers_next_syscall(const struct registers *registers)
{
    return (int32_t)registers->machine.regs[X8];
}

int64_t registers_result(const struct registers *registers)
{
    return (int64_t)registers->machine.regs[X0];
}

void registers_set_result(struct registers *registers, int64_t result)
{
    registers->machine.regs[X0] = (uint64_t)result;
}

bool registers_follow_syscall(const struct registers *registers, memory_reader *read, void *context)
{
    uint32_t word;
    return registers_are_native(registers) &&
           read(context, registers->machine.pc - WORD_SIZE, &word, sizeof word) && word == WORD_SVC;
}

void registers_repeat_syscall(struct registers *registers, long number)
{
    struct user_regs_struct *machine = &registers->machine;
    bool is_native = registers_are_native(registers);
    machine->pc -= !is_native && machine->pstate & STATE_THUMB ? WORD_SIZE / 2 : WORD_SIZE;
    machine->regs[is_native ? X8 : COMPAT_SYSCALL_REGISTER] = (uint64_t)number;
    machine->regs[X0] = registers->first_argument;
}

void registers_skip_syscall(struct registers *registers)
{
    registers->syscall = -1;
}

bool registers_will_restart(const struct registers *registers)
{
    uint64_t code = -registers->machine.regs[X0];
    return registers->syscall >= 0 && (code == ERESTARTSYS || code == ERESTARTNOINTR ||
                                       code == ERESTARTNOHAND || code == ERESTART_RESTARTBLOCK);
}

struct user_regs_struct registers_to_resume(const struct registers *registers)
{
    struct registers resumed = *registers;
    if (registers_will_restart(registers))
        registers_repeat_syscall(&resumed, registers_result(registers) == -ERESTART_RESTARTBLOCK
                                               ? SYS_restart_syscall
                                               : registers->syscall);
    return resumed.machine;
}

struct frame_registers frame_registers_of(const struct registers *registers)
{
    struct frame_registers frame = {.known = FRAME_ALL_KNOWN};
    memcpy(frame.values, registers->machine.regs, sizeof registers->machine.regs);
    frame.values[DWARF_STACK_POINTER] = registers->machine.sp;
    frame.values[DWARF_PC] = registers->machine.pc;
    return frame;
}

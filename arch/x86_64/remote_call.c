#include "arch/remote_call.h"

#include <assert.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/kernel.h"

extern const uint8_t remote_code_start[], remote_code_called[], remote_code_batch[],
    remote_code_saved[];

#define CODE_SIZE ((size_t)(remote_code_saved - remote_code_start))
#define FLAG_TRAP 0x100U

/* The words after the code are the signal mask and then these registers. */
#define AT(name) offsetof(struct user_regs_struct, name)
static const uint8_t SAVED[] = {AT(rax), AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi),
                                AT(r8),  AT(r9),  AT(r10), AT(r11), AT(rip)};

static size_t place_of_saved(size_t index)
{
    return CODE_SIZE + (1 + index) * sizeof(uint64_t);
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

struct remote_code remote_code_build(const struct registers *saved, uint64_t signal_mask,
                                     memory_reader *read, void *context)
{
    (void)read, (void)context;
    struct user_regs_struct back = saved->machine;
    restart_interrupted_call(&back);
    struct remote_code code = {0};
    assert(place_of_saved(COUNT_OF(SAVED)) <= sizeof code);
    memcpy(code.bytes, remote_code_start, CODE_SIZE);
    memcpy(code.bytes + CODE_SIZE, &signal_mask, sizeof signal_mask);
    for (size_t i = 0; i < COUNT_OF(SAVED); i++)
        memcpy(code.bytes + place_of_saved(i), (uint8_t *)&back + SAVED[i], sizeof(uint64_t));
    return code;
}

bool remote_code_is_known(const struct remote_code *code)
{
    return memcmp(code->bytes, remote_code_start, CODE_SIZE) == 0;
}

uint64_t remote_code_leave(const struct remote_code *code, struct registers *registers)
{
    for (size_t i = 0; i < COUNT_OF(SAVED); i++)
        memcpy((uint8_t *)&registers->machine + SAVED[i], code->bytes + place_of_saved(i),
               sizeof(uint64_t));
    registers_skip_syscall(registers);
    uint64_t signal_mask;
    memcpy(&signal_mask, code->bytes + CODE_SIZE, sizeof signal_mask);
    return signal_mask;
}

static struct registers registers_to_run(const struct registers *saved, target_addr pc)
{
    struct registers registers = *saved;
    registers.machine.rip = pc;
    /* A program that single-steps itself must get no trap for this code. */
    registers.machine.eflags &= ~(uint64_t)FLAG_TRAP;
    registers_skip_syscall(&registers);
    return registers;
}

struct registers remote_call_registers(const struct registers *saved, target_addr code,
                                       const struct remote_call *call)
{
    struct registers registers = registers_to_run(saved, code);
    registers.machine.rbx = (uint64_t)call->number;
    for (unsigned i = 0; i < COUNT_OF(call->arguments); i++)
        registers_set_syscall_argument(&registers, i, call->arguments[i]);
    return registers;
}

target_addr remote_call_pc(target_addr code)
{
    return code + (target_addr)(remote_code_called - remote_code_start);
}

struct registers remote_batch_registers(const struct registers *saved, target_addr code,
                                        target_addr steps)
{
    struct registers registers =
        registers_to_run(saved, code + (target_addr)(remote_code_batch - remote_code_start));
    registers.machine.rbx = saved->machine.rsp;
    registers.machine.rsp = steps;
    return registers;
}

size_t remote_batch_length(const struct registers *registers, target_addr steps)
{
    return (registers->machine.rbx - steps) / sizeof(struct remote_step);
}

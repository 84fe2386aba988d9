#include "arch/remote_call.h"

#include <assert.h>

#include "arch/aarch64/emit.h"
#include "arch/aarch64/registers.h"

extern const uint8_t remote_code_start[], remote_code_called[], remote_code_batch[],
    remote_code_way_back[];

#define CODE_SIZE ((size_t)(remote_code_way_back - remote_code_start))
#define ARGUMENT_COUNT 6

/* What follows the code that is the same for every thread. */
struct ending {
    uint32_t load_pc, jump;
    uint64_t signal_mask, arguments[ARGUMENT_COUNT], x8, x9, pc;
    uint64_t jump_register; /* What it held. */
};

/* The jump is a ret, which needs no bti where it lands. If neither register is seen to be dead, the
 * thread is safe only for as long as the launcher lives. */
struct remote_code remote_code_build(const struct registers *saved, uint64_t signal_mask,
                                     memory_reader *read, void *context)
{
    struct user_regs_struct back = registers_to_resume(saved);
    unsigned dead = registers_find_dead(back.pc, read, context) == X16 ? X16 : X17;
    struct ending ending = {asm_ldr_literal(dead, offsetof(struct ending, pc)),
                            asm_ret(dead),
                            signal_mask,
                            .x8 = back.regs[X8],
                            .x9 = back.regs[X9],
                            .pc = back.pc,
                            .jump_register = back.regs[dead]};
    memcpy(ending.arguments, back.regs, sizeof ending.arguments);
    struct remote_code code = {0};
    assert(CODE_SIZE + sizeof ending <= sizeof code);
    memcpy(mempcpy(code.bytes, remote_code_start, CODE_SIZE), &ending, sizeof ending);
    return code;
}

bool remote_code_is_known(const struct remote_code *code)
{
    return memcmp(code->bytes, remote_code_start, CODE_SIZE) == 0;
}

uint64_t remote_code_leave(const struct remote_code *code, struct registers *registers)
{
    struct ending ending;
    struct user_regs_struct *machine = &registers->machine;
    memcpy(&ending, code->bytes + CODE_SIZE, sizeof ending);
    memcpy(machine->regs, ending.arguments, sizeof ending.arguments);
    machine->regs[X8] = ending.x8;
    machine->regs[X9] = ending.x9;
    machine->regs[RD(ending.load_pc) == X16 ? X16 : X17] = ending.jump_register;
    machine->pc = ending.pc;
    registers_skip_syscall(registers);
    return ending.signal_mask;
}

static struct registers registers_to_run(const struct registers *saved, target_addr pc)
{
    struct registers registers = *saved;
    registers_set_pc(&registers, pc);
    registers_skip_syscall(&registers);
    return registers;
}

struct registers remote_call_registers(const struct registers *saved, target_addr code,
                                       const struct remote_call *call)
{
    struct registers registers = registers_to_run(saved, code);
    memcpy(registers.machine.regs, call->arguments, sizeof call->arguments);
    registers.machine.regs[X8] = (uint64_t)call->number;
    registers.machine.regs[X9] = call->arguments[0];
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
    registers.machine.regs[X9] = steps;
    return registers;
}

size_t remote_batch_length(const struct registers *registers, target_addr steps)
{
    return (registers->machine.regs[X9] - steps) / sizeof(struct remote_step);
}

#include "launcher/target/seccomp_filter.h"

struct machine {
    uint32_t accumulator, index, memory[BPF_MEMWORDS];
};

static bool load(const struct machine *machine, struct sock_filter step,
                 const struct seccomp_data *call, uint32_t *value)
{
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        if (step.k > sizeof *call - sizeof *value)
            return false;
        memcpy(value, (const uint8_t *)call + step.k, sizeof *value);
        return true;
    case BPF_IMM:
        *value = step.k;
        return true;
    case BPF_LEN:
        *value = sizeof *call;
        return true;
    case BPF_MEM:
        *value = machine->memory[step.k % BPF_MEMWORDS];
        return true;
    default:
        return false;
    }
}

static uint32_t calculate(unsigned operation, uint32_t value, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        return value + operand;
    case BPF_SUB:
        return value - operand;
    case BPF_MUL:
        return value * operand;
    case BPF_DIV:
        return operand ? value / operand : 0;
    case BPF_AND:
        return value & operand;
    case BPF_OR:
        return value | operand;
    case BPF_XOR:
        return value ^ operand;
    case BPF_LSH:
        return value << operand % 32;
    case BPF_RSH:
        return value >> operand % 32;
    default:
        return -value;
    }
}

/* How many instructions a jump passes over. */
static uint32_t jump_distance(struct sock_filter step, uint32_t value, uint32_t operand)
{
    switch (BPF_OP(step.code)) {
    case BPF_JEQ:
        return value == operand ? step.jt : step.jf;
    case BPF_JGT:
        return value > operand ? step.jt : step.jf;
    case BPF_JGE:
        return value >= operand ? step.jt : step.jf;
    case BPF_JSET:
        return value & operand ? step.jt : step.jf;
    default:
        return step.k;
    }
}

static bool lets_run(uint32_t verdict)
{
    verdict &= SECCOMP_RET_ACTION_FULL;
    return verdict == SECCOMP_RET_ALLOW || verdict == SECCOMP_RET_LOG;
}

bool seccomp_filter_allows(const seccomp_filter *filter, const struct seccomp_data *call)
{
    struct machine machine = {0};
    bool is_valid = true;
    for (size_t at = 0; is_valid && at < filter->count; at++) {
        struct sock_filter step = filter->items[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.index : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            is_valid = load(&machine, step, call, &machine.accumulator);
            break;
        case BPF_LDX:
            is_valid = load(&machine, step, call, &machine.index);
            break;
        case BPF_ST:
            machine.memory[step.k % BPF_MEMWORDS] = machine.accumulator;
            break;
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = machine.index;
            break;
        case BPF_ALU:
            is_valid = BPF_OP(step.code) != BPF_DIV || operand;
            machine.accumulator = calculate(BPF_OP(step.code), machine.accumulator, operand);
            break;
        case BPF_JMP:
            at += jump_distance(step, machine.accumulator, operand);
            break;
        case BPF_RET:
            return lets_run(BPF_RVAL(step.code) == BPF_A ? machine.accumulator : step.k);
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine.index = machine.accumulator;
            else
                machine.accumulator = machine.index;
        }
    }
    return false;
}

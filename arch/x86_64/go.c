#include "arch/x86_64/go.h"

#include "arch/x86_64/opcodes.h"

#define STACK_GUARD_OFFSET 16 /* Of stackguard0 in a goroutine's descriptor. */
#define MAX_CHECK_INSTRUCTIONS 8

static bool next_instruction(const struct code *code, const struct part *function,
                             link_addr address, struct instruction *out)
{
    if (address >= function->end || !code_is_instruction(code, address))
        return false;
    *out = code_instruction(code, function, address);
    return true;
}

/* The address after the check, or 0 if there is none. */
static link_addr skip_stack_check(const struct code *code, const struct part *function)
{
    if (!(*code_facts(code, function->start) & FACT_BRANCHED))
        return 0;
    struct instruction instruction = {.end = function->start};
    for (unsigned i = 0; i < MAX_CHECK_INSTRUCTIONS; i++) {
        bool compared = instruction.form.operation == OPERATION_COMPARE &&
                        instruction.target == STACK_GUARD_OFFSET;
        if (!next_instruction(code, function, instruction.end, &instruction))
            break;
        if (compared && instruction.form.flow == FLOW_BRANCH &&
            branch_condition(&instruction) == CONDITION_BELOW_OR_EQUAL)
            return instruction.end;
    }
    return 0;
}

link_addr go_entry_site(const struct code *code, struct part *function)
{
    link_addr start = skip_stack_check(code, function);
    if (!start && function->function->go_system) {
        function->reason = "Go runs it without checking for room on the stack";
        return 0;
    }
    if (!start)
        start = function->start;

    /* Only one instruction is displaced, since a preempted goroutine can resume at any other. */
    link_addr shorter = 0;
    struct instruction instruction = {.end = start};
    while (next_instruction(code, function, instruction.end, &instruction)) {
        uint8_t facts = *code_facts(code, instruction.address);
        if (facts & FACT_BRANCHED || (facts & FACT_PINNED && instruction.address != start) ||
            flow_is_call(instruction.form.flow) || instruction.form.fixed)
            break;
        if (instruction.form.length >= JUMP_SIZE)
            return instruction.address;
        if (!shorter && instruction.form.length >= SHORT_JUMP_SIZE)
            shorter = instruction.address;
        /* A fault in an instruction before the site would lose the call. */
        if (instruction.form.flow != FLOW_NEXT ||
            (instruction.form.has_memory && instruction.form.base != REGISTER_RSP && shorter))
            break;
    }
    if (!shorter && code_is_instruction(code, start) &&
        !(*code_facts(code, start) & FACT_BRANCHED) &&
        code_instruction(code, function, start).form.flow == FLOW_RETURN)
        return start;
    if (!shorter)
        function->reason = "no instruction that runs once a call has room for a jump";
    return shorter;
}

#include "arch/planner/backend/go.h"

#include "arch/planner/backend/assembler.h"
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

/* Finds the check for room on the stack: a comparison with the goroutine's stack guard, and a
 * branch to the code that grows the stack and jumps back to the start. Returns the comparison's
 * address and notes the branch in `function`, or returns 0. Go never preempts a goroutine between
 * the two, so they can be displaced together. */
static link_addr find_stack_check(const struct code *code, struct part *function)
{
    if (!(*code_facts(code, function->start) & FACT_BRANCHED))
        return 0;
    struct instruction instruction = {.end = function->start};
    for (unsigned i = 0; i < MAX_CHECK_INSTRUCTIONS; i++) {
        struct instruction before = instruction;
        if (!next_instruction(code, function, instruction.end, &instruction))
            break;
        if (before.form.operation == OPERATION_COMPARE && before.target == STACK_GUARD_OFFSET &&
            instruction.form.flow == FLOW_BRANCH &&
            assembler_condition_of(&instruction) == CONDITION_BELOW_OR_EQUAL) {
            function->stack_check_branch = instruction.address;
            return before.address;
        }
    }
    return 0;
}

/* Whether it accesses memory through a pointer that may be nil. Such a fault is no crash in Go: it
 * becomes a panic, which a program may recover from. */
static bool may_fault(const struct form *form)
{
    return form->has_memory && form->base != REGISTER_RSP && !form->is_relative &&
           form->operation != OPERATION_ADDRESS && form->operation != OPERATION_FILLER;
}

/* The site for a function that has no stack check, or 0.
 *
 * Only one instruction is displaced, since a preempted goroutine can resume at any other. It is one
 * that runs once in each call: the first with room for a jump, or else the first with room for a
 * short jump, or else a return with padding after it.
 *
 * Go's runtime dies of a fault in a stub, and of a signal on an island, unless the launcher is
 * there to show it the original address. So probes that must outlive the launcher displace nothing
 * that may fault, and use no short jump, which needs an island. */
static link_addr find_single_instruction(const struct code *code, const struct part *function)
{
    bool needs_no_launcher = code->input->outlives_launcher;
    link_addr shorter = 0;
    struct instruction instruction = {.end = function->start};
    while (next_instruction(code, function, instruction.end, &instruction)) {
        const struct form *form = &instruction.form;
        uint8_t facts = *code_facts(code, instruction.address);
        if (facts & FACT_BRANCHED ||
            (facts & FACT_PINNED && instruction.address != function->start) ||
            flow_is_call(form->flow) || form->fixed || (needs_no_launcher && may_fault(form)))
            break;
        if (form->length >= JUMP_SIZE || (form->flow == FLOW_RETURN && !shorter))
            return instruction.address;
        if (!shorter && form->length >= SHORT_JUMP_SIZE && !needs_no_launcher)
            shorter = instruction.address;
        /* A fault in an instruction before the site would lose the call. */
        if (form->flow != FLOW_NEXT || may_fault(form))
            break;
    }
    return shorter;
}

link_addr go_entry_site(const struct code *code, struct part *function)
{
    link_addr site = find_stack_check(code, function);
    if (!site && function->function->go_system)
        function->reason = "Go runs it without checking for room on the stack";
    else if (!site && !(site = find_single_instruction(code, function)))
        function->reason = "no instruction that runs once a call has room for a jump";
    return site;
}

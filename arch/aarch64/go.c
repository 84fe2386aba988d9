#include "arch/planner/backend/go.h"

#include "arch/aarch64/emit.h"
#include "arch/planner/backend/assembler.h"

/* Of stackguard0 in a goroutine's descriptor, which x28 points to. */
#define STACK_GUARD_OFFSET 16
#define MAX_CHECK_INSTRUCTIONS 10

/* The branch to the code that grows the stack and jumps back to the start, or 0. Go never preempts
 * a goroutine there. */
static link_addr find_stack_check(const struct code *code, const struct part *function)
{
    bool has_guard = false;
    link_addr end = function->start + MAX_CHECK_INSTRUCTIONS * (link_addr)WORD_SIZE;
    for (link_addr at = function->start;
         at < end && at < function->end && code_is_instruction(code, at); at += WORD_SIZE) {
        struct instruction step = code_instruction(code, function, at);
        has_guard |= step.form.base == X28 && step.target == STACK_GUARD_OFFSET;
        if (has_guard && step.form.flow == FLOW_BRANCH &&
            (uint32_t)assembler_condition_of(&step) == asm_b_cond(IF_LOWER_OR_SAME))
            return at;
    }
    return 0;
}

/* A fault through a nil pointer is no crash in Go, but a panic. The runtime dies of one in a stub,
 * unless the launcher is there to show it the original address. */
static bool may_fault(const struct form *form)
{
    return form->has_memory && form->base != SP && !form->is_relative &&
           form->operation != OPERATION_ADDRESS;
}

link_addr go_entry_site(const struct code *code, struct part *function)
{
    bool is_branched_to = *code_facts(code, function->start) & FACT_BRANCHED;
    if (is_branched_to && (function->stack_check_branch = find_stack_check(code, function)))
        return function->stack_check_branch;
    struct form first = code_instruction(code, function, function->start).form;
    if (function->function->go_system)
        function->reason = "Go runs it without checking for room on the stack";
    else if (is_branched_to || flow_is_call(first.flow) ||
             (code->input->outlives_launcher && may_fault(&first)))
        function->reason = "no instruction that runs once a call has room for a jump";
    return function->reason ? 0 : function->start;
}

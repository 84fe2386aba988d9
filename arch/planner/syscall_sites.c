#include "arch/planner/syscall_sites.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/planner/backend/tactics.h"
#include "arch/planner/values.h"

static bool loads_number(const struct code *code, const struct instruction *instruction)
{
    const struct syscall_watch *watch = &code->input->syscall_watch;
    for (size_t i = 0; instruction->form.operation == OPERATION_CONSTANT && i < watch->count; i++)
        if (instruction->target == (link_addr)watch->numbers[i])
            return true;
    return false;
}

static bool loads_all_access(const struct instruction *instruction)
{
    return instruction->form.operation == OPERATION_CONSTANT &&
           instruction->target == (PROT_READ | PROT_WRITE | PROT_EXEC);
}

bool syscall_sites_loads_constant(const struct code *code, const struct instruction *instruction)
{
    return loads_number(code, instruction) ||
           (code->input->syscall_watch.protectors.count && loads_all_access(instruction) &&
            form_writes(&instruction->form, REGISTER_THIRD_ARGUMENT));
}

/* Such a watch asks for just the calls that matter, and a probe in its function would ask for all.
 */
static bool has_filtered_watch(const struct code *code, const struct part *owner)
{
    for (size_t i = 0; owner->watched && owner->entered && i < code->input->watch_count; i++)
        if (code->input->watches[i].address == owner->start &&
            watch_has_filter(&code->input->watches[i]))
            return true;
    return false;
}

/* The id of the request that must come before `call`, or NO_INDEX. */
static uint32_t request_before(const struct code *code, const struct part *part,
                               const struct instruction *call)
{
    const struct syscall_watch *watch = &code->input->syscall_watch;
    struct instruction load;
    if (call->form.flow != FLOW_NEXT &&
        code_calls_one_of(code, code->decoder, call, &watch->protectors))
        return values_origin(code, part, call->address, REGISTER_THIRD_ARGUMENT, &load) &&
                       loads_all_access(&load)
                   ? watch->unprotect_id
                   : NO_INDEX;
    bool is_bare = decode_is_syscall(call);
    if (!is_bare && (call->form.flow == FLOW_NEXT ||
                     !code_calls_one_of(code, code->decoder, call, &watch->functions)))
        return NO_INDEX;
    if (!values_origin(code, part, call->address,
                       is_bare ? REGISTER_SYSCALL_NUMBER : REGISTER_FIRST_ARGUMENT, &load) ||
        !loads_number(code, &load) || has_filtered_watch(code, part->owner))
        return NO_INDEX;

    /* With no new limit this is getrlimit, which some programs call in a loop. */
    if (is_bare && load.target == SYS_prlimit64 &&
        values_is_zero(code, part, call->address, REGISTER_THIRD_ARGUMENT))
        return NO_INDEX;
    return is_bare ? watch->instruction_id : watch->function_id;
}

static uint32_t request_after(const struct code *code, const struct part *part,
                              const struct instruction *before)
{
    if (!part->loads_call_constant || before->form.flow != FLOW_NEXT ||
        !part_holds(part, before->end) || !code_is_instruction(code, before->end))
        return NO_INDEX;
    struct instruction call = code_instruction(code, part, before->end);
    return request_before(code, part, &call);
}

void syscall_sites_probe(struct layout *layout, const struct part *owner)
{
    const struct code *code = layout->code;
    for (const struct part *part = owner; part; part = part->next)
        for (struct instruction call = {.end = part->start}, before;
             part->loads_call_constant && code_next_notable(code, part, call.end, &call);) {
            if (request_before(code, part, &call) != NO_INDEX &&
                code_instruction_before(code, part, call.address, &before) &&
                before.form.flow == FLOW_NEXT)
                tactics_place(layout, part, before.address);
            layout_keep(layout);
        }
}

void syscall_sites_log(struct assembler *assembler, const struct code *code,
                       const struct part *part, const struct instruction *instruction)
{
    uint32_t id = request_after(code, part, instruction);
    if (id != NO_INDEX)
        assembler_log(assembler, instruction->end, EVENT_REQUEST, id, NULL);
}

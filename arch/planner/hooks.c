#include "arch/planner/hooks.h"

#include "arch/planner/backend/patches.h"
#include "arch/planner/backend/tactics.h"

static bool goes_to(const struct code *code, const struct instruction *instruction,
                    const address_array *hook)
{
    enum flow flow = instruction->form.flow;
    return (flow_is_call(flow) || flow_is_direct_jump(flow) || flow == FLOW_INDIRECT_JUMP) &&
           code_calls_one_of(code, code->decoder, instruction, hook);
}

bool hooks_event_at(const struct code *code, const struct part *part,
                    const struct instruction *instruction, enum event_kind *kind, uint32_t *id)
{
    if (!part->owner->logs_hooks)
        return false;
    bool enters = goes_to(code, instruction, &code->input->enter_hook);
    *kind = enters ? EVENT_HOOK_ENTER : EVENT_HOOK_EXIT;
    *id = instruction->address == part->owner->own_hook_call ? HOOK_OUTERMOST : 0;
    return enters || goes_to(code, instruction, &code->input->exit_hook);
}

static bool can_retarget(const struct code *code, const struct part *part,
                         const struct instruction *call)
{
    return call->form.flow == FLOW_CALL && call->form.length == way_size(WAY_JUMP) &&
           !(*code_facts(code, call->address) & FACT_LANDING) &&
           call->address != part->owner->entry_site;
}

bool hooks_is_retargeted(const struct layout *layout, const struct part *part,
                         const struct instruction *head)
{
    enum event_kind kind;
    uint32_t id;
    return hooks_event_at(layout->code, part, head, &kind, &id) &&
           layout_claim(layout, head->address).way == WAY_JUMP &&
           can_retarget(layout->code, part, head);
}

/* What a pointer in the module's data holds once it is loaded, as a link address. */
static link_addr pointer_at(const struct code *code, link_addr slot)
{
    if (code_slot_target(code, slot))
        return code_slot_target(code, slot);
    size_t size;
    const uint8_t *bytes = code_bytes_at(code, slot, &size);
    link_addr content = 0;
    if (bytes && size >= sizeof content && code->input->fixed_address)
        memcpy(&content, bytes, sizeof content);
    return content;
}

static bool loads_address(const struct code *code, const struct instruction *instruction,
                          link_addr address)
{
    const struct form *form = &instruction->form;
    if (form->operation == OPERATION_MOVE && form->is_relative)
        return pointer_at(code, instruction->target) == address;
    return instruction->target == address &&
           (form->operation == OPERATION_CONSTANT || form->operation == OPERATION_ADDRESS);
}

/* The function may then call the hook through a register. */
static bool loads_hook(const struct code *code, const struct instruction *instruction)
{
    const address_array *const hooks[] = {&code->input->enter_hook, &code->input->exit_hook};
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        array_each(address, hooks[i])
            if (instruction->target == *address)
                return true;
    return false;
}

struct hook_use {
    link_addr first_enter;
    unsigned enters;
    bool any, names_itself;
    bool all_probed;
};

static bool probe_call(struct layout *layout, const struct part *part,
                       const struct instruction *call)
{
    if (call->form.flow == FLOW_BRANCH)
        return tactics_divert(layout, part, call->address);
    return (can_retarget(layout->code, part, call) &&
            tactics_place_call(layout, part, call->address)) ||
           tactics_place(layout, part, call->address);
}

static void probe_part(struct layout *layout, const struct part *part, struct hook_use *use)
{
    const struct code *code = layout->code;
    use->all_probed &= !part->undecodable;
    code_each(address, code, part, FACT_START)
    {
        struct instruction instruction;
        if (!code_decode(code, part, code->decoder, address, &instruction))
            continue;
        use->names_itself |= loads_address(code, &instruction, part->owner->start);
        bool enters = goes_to(code, &instruction, &code->input->enter_hook);
        if (!enters && !goes_to(code, &instruction, &code->input->exit_hook)) {
            use->all_probed &= !loads_hook(code, &instruction);
            continue;
        }
        if (part->owner->function->fragment && instruction.form.flow == FLOW_INDIRECT_JUMP)
            continue; /* The hook's PLT entry: its callers have logged. */
        use->any = true;
        use->enters += enters;
        if (enters && !use->first_enter)
            use->first_enter = address;
        /* Code that is not proved to run is dead, unless some jump's targets are unknown. */
        if (code_is_instruction(code, address))
            use->all_probed = use->all_probed && probe_call(layout, part, &instruction);
        else
            use->all_probed &= !part->owner->opaque;
    }
}

/* A function that was not instrumented may still hold inlined ones that were. It never passes its
 * own address. Nor does a clone, which passes its original's. A function with a hook call that
 * cannot be probed is treated as if it had none. */
static void probe_function(struct layout *layout, struct part *owner)
{
    struct layout_savepoint savepoint = layout_savepoint(layout);
    struct hook_use use = {.all_probed = true};
    for (const struct part *part = owner; part; part = part->next)
        if (part->decoded)
            probe_part(layout, part, &use);
    owner->logs_hooks = use.any && use.all_probed;
    const struct code_function *function = owner->function;
    if (owner->logs_hooks && (use.names_itself || function->is_clone || function->unnamed)) {
        owner->own_hook_call = use.first_enter;
        owner->role = use.names_itself ? ROLE_HOOKED : ROLE_UNCOUNTED;
    }
    /* With counters, an entry probe counts the function itself, and its hooks only what is inlined.
     */
    if (layout->code->input->uses_counters && owner->role == ROLE_HOOKED) {
        owner->role = ROLE_ORDINARY;
        owner->logs_hooks = use.enters > 1;
    } else if (layout->code->input->uses_counters) {
        owner->own_hook_call = 0;
    }
    if (!owner->logs_hooks)
        layout_undo(layout, savepoint);
    layout_keep(layout);
}

static void add_callees(const struct code *code, const struct part *owner, part_list *callees)
{
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, code, part, FACT_START)
        {
            if (!code_is_instruction(code, address))
                continue;
            struct instruction call = code_instruction(code, part, address);
            if ((call.form.flow == FLOW_CALL || flow_is_direct_jump(call.form.flow)) &&
                code_is_entry(code, call.target))
                array_push(callees, code_part_at(code, call.target)->owner);
        }
}

/* Changes the role of the pending functions that have the role `from`, and of their callees. */
static void spread_role(const struct code *code, part_list *pending, enum role from, enum role to)
{
    while (pending->count) {
        struct part *owner = pending->items[--pending->count];
        if (owner->role == from) {
            owner->role = to;
            add_callees(code, owner, pending);
        }
    }
}

/* The hooks, and the functions that only they call, are no part of the program that they watch. */
static void leave_out_hooks(struct code *code)
{
    AUTO_ARRAY part_list pending = {0};
    const address_array *const hooks[] = {&code->input->enter_hook, &code->input->exit_hook};
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        array_each(address, hooks[i])
            if (code_is_entry(code, *address)) {
                code_part_at(code, *address)->owner->role = ROLE_HOOK;
                add_callees(code, code_part_at(code, *address), &pending);
            }
    if (!pending.count)
        return;
    spread_role(code, &pending, ROLE_ORDINARY, ROLE_SERVES_HOOK);
    array_each(part, &code->parts)
        if (part->owner == part && part->role != ROLE_HOOK && part->role != ROLE_SERVES_HOOK)
            add_callees(code, part, &pending);
    spread_role(code, &pending, ROLE_SERVES_HOOK, ROLE_ORDINARY);
}

/* glibc's empty hooks are one function, so in a static program an entry looks like an exit. */
static bool can_tell_hooks_apart(const struct planner_input *input)
{
    array_each(enter, &input->enter_hook)
        array_each(leave, &input->exit_hook)
            if (*enter == *leave)
                return false;
    return input->enter_hook.count && input->exit_hook.count;
}

void hooks_probe(struct layout *layout)
{
    struct code *code = layout->code;
    if (can_tell_hooks_apart(code->input) && !code->input->count_only)
        array_each(part, &code->parts)
            if (part->owner == part && !part->watched)
                probe_function(layout, part);
    leave_out_hooks(code);
}

#include "arch/planner/backend/stack_use.h"

#include <sys/user.h>

#include "arch/planner/values.h"
#include "arch/registers.h"
#include "arch/x86_64/epilogue.h"
#include "arch/x86_64/opcodes.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "base/sort.h"

#define MAX_CHAIN 8

/* What can run after a write to the stack pointer, up to the next write. A call or a return ends it
 * too, and shows that the value was a stack. */
struct aftermath {
    address_array instructions; /* Those writes among them. */
    address_array writes;
    uint8_t *seen;     /* A bit for each byte of the code. */
    uint32_t changed;  /* A bit for each register that it writes. */
    bool takes_labels; /* It goes on from a jump that may instead leave the function. */
};

static bool has(const address_array *addresses, link_addr address)
{
    array_each(known, addresses)
        if (*known == address)
            return true;
    return false;
}

static struct instruction instruction_at(const struct code *code, link_addr address)
{
    return code_instruction(code, code_part_at(code, address), address);
}

static void forbid_log(struct code *code, link_addr address)
{
    array_push(&code->stackless, (struct stackless){address});
}

static bool is_switch(const struct code *code, const struct instruction *instruction)
{
    return instruction->form.flow == FLOW_NEXT &&
           *code_facts(code, instruction->address) & FACT_MAY_DEPART;
}

static bool pushes_or_pops(const struct instruction *instruction)
{
    switch (instruction->bytes[instruction->form.opcode_at]) {
    case 0x50 ... 0x5f:
    case 0x68:
    case 0x6a:
    case 0x8f:
    case 0x9c ... 0x9d:
    case 0xc8:
    case 0xff:
        return true;
    default:
        return false;
    }
}

/* Whether it gives the stack pointer a new value, rather than moving it as a push or an alloca
 * does. */
static bool replaces_stack_pointer(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    if (form->flow != FLOW_NEXT || !form_writes(form, REGISTER_RSP))
        return false;
    switch (form->operation) {
    case OPERATION_ADD:
    case OPERATION_ADJUST:
        return false;
    case OPERATION_POP:
        return form->source == REGISTER_RSP;
    case OPERATION_ADDRESS:
        return form->base != REGISTER_RSP;
    default:
        return !pushes_or_pops(instruction);
    }
}

static void reach(const struct code *code, struct aftermath *aftermath, link_addr address)
{
    const struct part *part = code_part_at(code, address);
    uint64_t offset = address - code->low;
    if (!part || !part_holds(part, address) || !code_is_instruction(code, address) ||
        aftermath->seen[offset / 8] >> offset % 8 & 1)
        return;
    aftermath->seen[offset / 8] |= 1U << offset % 8;
    if (code_instruction(code, part, address).form.flow != FLOW_RETURN)
        array_push(&aftermath->instructions, address);
}

static void reach_labels(const struct code *code, struct aftermath *aftermath, link_addr jump)
{
    const struct part *owner = code_part_at(code, jump)->owner;
    aftermath->takes_labels |= *code_facts(code, jump) & FACT_MAY_DEPART;
    for (const struct part *part = owner; part && (owner->has_labels || owner->has_table);
         part = part->next)
        code_each(address, code, part, FACT_PINNED)
        {
            if (address != owner->start)
                reach(code, aftermath, address);
        }
}

/* A switch between fibers saves the stack pointer just before it loads another. */
static bool follows_save(const struct code *code, struct instruction step)
{
    const struct part *part = code_part_at(code, step.address);
    while (code_instruction_before(code, part, step.address, &step) && step.form.flow == FLOW_NEXT)
        if (step.form.source == REGISTER_RSP)
            return true;
    return false;
}

/* Whether `next` gives back a stack after `first` took it away. If not, it is an epilogue on the
 * stack that `first` switched to, or that fiber's next switch. */
static bool restores(const struct code *code, const struct aftermath *aftermath,
                     const struct instruction *first, const struct instruction *next)
{
    if (is_switch(code, next))
        return !aftermath->takes_labels || !follows_save(code, *next);
    unsigned from = next->form.has_memory                ? next->form.base
                    : next->form.source < REGISTER_COUNT ? next->form.source
                                                         : REGISTER_RBP;
    struct instruction origin;
    bool came_with_stack =
        from < REGISTER_COUNT &&
        (aftermath->changed >> from & 1 ||
         (values_origin(code, code_part_at(code, first->address), first->address, from, &origin) &&
          origin.form.operation == OPERATION_MOVE && origin.form.has_memory));
    return is_switch(code, first) && !came_with_stack;
}

static struct aftermath aftermath_after(const struct code *code, const struct instruction *first)
{
    struct aftermath aftermath = {.seen = memory_alloc((code->high - code->low) / 8 + 1, 1)};
    AUTO_ARRAY address_array writes = {0};
    reach(code, &aftermath, first->end);
    for (size_t i = 0; i < aftermath.instructions.count; i++) {
        struct instruction step = instruction_at(code, aftermath.instructions.items[i]);
        if (replaces_stack_pointer(&step)) {
            array_push(&writes, step.address);
            continue;
        }
        aftermath.changed |= step.form.writes;
        if (flow_is_direct_jump(step.form.flow))
            reach(code, &aftermath, step.target);
        if (step.form.flow == FLOW_INDIRECT_JUMP)
            reach_labels(code, &aftermath, step.address);
        if (flow_runs_on(step.form.flow) && !flow_is_call(step.form.flow))
            reach(code, &aftermath, step.end);
    }
    array_each(address, &writes) {
        struct instruction next = instruction_at(code, *address);
        if (restores(code, &aftermath, first, &next))
            array_push(&aftermath.writes, *address);
    }
    return aftermath;
}

/* Notes where the value of `write` is no stack. Returns whether the write that ends that is a
 * switch, or `write` itself if there is none. */
static bool follow(struct code *code, const struct instruction *write, address_array *chain)
{
    array_push(chain, write->address);
    struct aftermath aftermath = aftermath_after(code, write);
    bool ends_in_switch = !aftermath.writes.count && is_switch(code, write);
    if (aftermath.writes.count)
        array_each(address, &aftermath.instructions)
            forbid_log(code, *address);
    array_each(address, &aftermath.writes) {
        struct instruction next = instruction_at(code, *address);
        if (chain->count < MAX_CHAIN && !has(chain, *address))
            ends_in_switch |= follow(code, &next, chain);
    }
    array_free(&aftermath.instructions);
    array_free(&aftermath.writes);
    free(aftermath.seen);
    return ends_in_switch;
}

static void survey_switcher(struct code *code, const struct part *owner)
{
    AUTO_ARRAY address_array writes = {0};
    AUTO_ARRAY address_array switches = {0};
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, code, part, FACT_START)
        {
            if (!code_is_instruction(code, address))
                continue;
            struct instruction write = code_instruction(code, part, address);
            AUTO_ARRAY address_array chain = {0};
            if (!replaces_stack_pointer(&write) &&
                !(write.form.operation == OPERATION_ADD && form_writes(&write.form, REGISTER_RSP)))
                continue;
            array_push(&writes, address);
            if (follow(code, &write, &chain))
                array_push(&switches, address);
        }
    array_each(address, &writes)
        *code_facts(code, *address) &= ~FACT_MAY_DEPART;
    array_each(address, &switches)
        *code_facts(code, *address) |= FACT_MAY_DEPART;
}

static bool calls_nothing(const struct code *code, const struct part *part)
{
    code_each(address, code, part, FACT_START)
    {
        if (code_is_instruction(code, address) &&
            flow_is_call(code_instruction(code, part, address).form.flow))
            return false;
    }
    return true;
}

/* The data is dead when the function returns. It outlives only the call of a leaf function. */
static void protect_deep_data(struct code *code, const struct part *part)
{
    code_each(address, code, part, FACT_START)
    {
        if (!code_is_instruction(code, address))
            continue;
        struct instruction instruction = code_instruction(code, part, address);
        enum flow flow = instruction.form.flow;
        if (*code_facts(code, address) & FACT_MAY_DEPART && flow != FLOW_RETURN)
            forbid_log(code, address);
        if (is_switch(code, &instruction))
            forbid_log(code, instruction.end);
        if ((flow == FLOW_CALL || flow_is_direct_jump(flow)) &&
            code_is_entry(code, instruction.target) && instruction.target != part->owner->start &&
            calls_nothing(code, code_part_at(code, instruction.target)))
            forbid_log(code, instruction.target);
    }
}

void stack_use_survey(struct code *code, const part_list *switchers)
{
    array_each(owner, switchers)
        survey_switcher(code, *owner);
    array_each(part, &code->parts)
        if (part->has_deep_data)
            protect_deep_data(code, part);
    array_sort_by_key(&code->stackless);

    array_each(place, &code->stackless) {
        struct part *part = code_part_at(code, place->address);
        if (code_is_entry(code, place->address) && !part->reason)
            part->reason = "its caller leaves no free stack for a probe";
        if (!part || !(*code_facts(code, place->address) & FACT_MAY_DEPART))
            continue;
        enum flow flow = code_instruction(code, part, place->address).form.flow;
        part->owner->has_stackless_exit |= flow != FLOW_NEXT;
    }
}

/* An access a page or more down only tests that the stack can grow. With an index, the address may
 * be anywhere. */
bool stack_use_is_deep(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    int64_t offset = (int64_t)instruction->target;
    return form->base == REGISTER_RSP && form->index == REGISTER_NONE && offset < -RED_ZONE &&
           offset > -(int64_t)PAGE_SIZE && form->operation != OPERATION_ADDRESS &&
           form->operation != OPERATION_CONSTANT;
}

bool stack_use_allows_log(const struct code *code, link_addr address)
{
    const __typeof__(code->stackless) *stackless = &code->stackless;
    size_t count = array_count_up_to(stackless, address, address);
    return !count || stackless->items[count - 1].address != address;
}

void stack_use_step(const struct instruction *instruction, struct stack_pointers *pointers)
{
    struct path path = {.sp = pointers->sp, .frame_pointer = pointers->frame_pointer};
    epilogue_apply(&path, instruction);
    *pointers = (struct stack_pointers){path.sp, path.frame_pointer};
}

/* The address of the memory operand with any index taken as 0, or 0 if that is not known. */
static target_addr operand_base(const struct instruction *instruction,
                                struct stack_pointers pointers)
{
    const struct form *form = &instruction->form;
    target_addr base = form->base == REGISTER_RSP   ? pointers.sp
                       : form->base == REGISTER_RBP ? pointers.frame_pointer
                                                    : 0;
    if (!base)
        return 0;
    if (form->operation != OPERATION_CONSTANT)
        return base + instruction->target;
    /* Its `target` is the constant. */
    struct cursor bytes =
        cursor_over(instruction->bytes + form->displacement_at, form->displacement_size);
    uint64_t offset = cursor_unsigned(&bytes, form->displacement_size);
    return base + (target_addr)(form->displacement_size == 1 ? (int8_t)offset : (int32_t)offset);
}

target_addr stack_use_operand(const struct instruction *instruction, struct stack_pointers pointers)
{
    return instruction->form.index == REGISTER_NONE ? operand_base(instruction, pointers) : 0;
}

bool stack_use_is_below(const struct instruction *instruction, struct stack_pointers pointers)
{
    /* Relative to itself, the stack pointer is always known. */
    if (instruction->form.base == REGISTER_RSP && !pointers.sp)
        pointers.sp = PAGE_SIZE;
    target_addr operand = operand_base(instruction, pointers);
    return operand && pointers.sp - operand - 1 < RED_ZONE &&
           !form_writes(&instruction->form, REGISTER_RSP);
}

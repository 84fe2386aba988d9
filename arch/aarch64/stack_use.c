/* The stack pointer is no general register here, so code does not borrow it for a number. Nor is
 * there a red zone that code could overstep. So a stub may use the stack anywhere. */
#include "arch/planner/backend/stack_use.h"

#include "arch/aarch64/encoding.h"

static bool calls_without_frame(const struct part *owner)
{
    bool calls = false;
    for (const struct part *part = owner; part; part = part->next)
        for (size_t at = 0; at + WORD_SIZE <= part->end - part->start; at += WORD_SIZE) {
            struct instruction step;
            if (!decode_word(part->bytes + at, part->start + at, &step))
                continue;
            if (form_writes(&step.form, SP))
                return false;
            calls |= flow_is_call(step.form.flow);
        }
    return calls;
}

/* Such a function, as _start is, has the stack pointer of its callees. Its events get one of their
 * own, so it needs an entry probe and exit probes. */
void stack_use_survey(struct code *code, const part_list *switchers)
{
    (void)switchers;
    array_each(part, &code->parts)
        if (part->decoded && part->owner == part && calls_without_frame(part))
            part->calls_without_frame = part->is_shared = part->is_pointed_to = true;
}

bool stack_use_is_deep(const struct instruction *instruction)
{
    (void)instruction;
    return false;
}

bool stack_use_allows_log(const struct code *code, link_addr address)
{
    (void)code, (void)address;
    return true;
}

static target_addr value_of(struct stack_pointers pointers, unsigned number)
{
    return number == SP ? pointers.sp : number == X29 ? pointers.frame_pointer : 0;
}

static target_addr plus(target_addr known, uint64_t amount)
{
    return known ? known + amount : 0;
}

/* What the instruction, which writes the register, leaves in it. */
static target_addr new_value(const struct instruction *instruction, struct stack_pointers before,
                             unsigned number)
{
    const struct form *form = &instruction->form;
    if (form->step && form->base == number)
        return plus(value_of(before, number), (uint64_t)form->step);
    if (form->operation == OPERATION_MOVE && !form->has_memory)
        return value_of(before, form->source);
    if (form->operation == OPERATION_ADDRESS)
        return plus(value_of(before, form->base), instruction->target);
    /* Only a constant amount is in `target`. */
    return form->operation == OPERATION_ADJUST && instruction->target
               ? plus(value_of(before, number), instruction->target)
               : 0;
}

void stack_use_step(const struct instruction *instruction, struct stack_pointers *pointers)
{
    struct stack_pointers before = *pointers;
    if (form_writes(&instruction->form, SP))
        pointers->sp = new_value(instruction, before, SP);
    if (form_writes(&instruction->form, X29))
        pointers->frame_pointer = new_value(instruction, before, X29);
}

target_addr stack_use_operand(const struct instruction *instruction, struct stack_pointers pointers)
{
    const struct form *form = &instruction->form;
    return form->has_memory && form->index == REGISTER_NONE
               ? plus(value_of(pointers, form->base), instruction->target)
               : 0;
}

bool stack_use_is_below(const struct instruction *instruction, struct stack_pointers pointers)
{
    (void)instruction, (void)pointers;
    return false;
}

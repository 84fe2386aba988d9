#include "arch/planner/values.h"

#define MAX_LOOK_BACK 4096 /* In bytes. */
#define MAX_DERIVATIONS 8  /* How many instructions a value is traced back through. */
#define MAX_LOOK_AHEAD 12  /* In instructions. */

static bool holds(uint32_t registers, unsigned machine_register)
{
    return machine_register < REGISTER_COUNT && registers >> machine_register & 1;
}

/* The nearest instruction before `address` that writes the register, or is a call and so may. It
 * goes by address, and does not follow control flow. With `same_run`, it fails at a call, and at an
 * instruction that control does not run on from. */
static bool last_writer(const struct code *code, const struct part *part, link_addr address,
                        unsigned machine_register, bool same_run, struct instruction *out)
{
    for (link_addr at = address; at > part->start && address - at < MAX_LOOK_BACK;) {
        if (!code_is_instruction(code, --at))
            continue;
        *out = code_instruction(code, part, at);
        if (same_run && out->form.flow != FLOW_NEXT && out->form.flow != FLOW_BRANCH)
            return false;
        if (form_writes(&out->form, machine_register) || flow_is_call(out->form.flow))
            return true;
    }
    return false;
}

static bool origin(const struct code *code, const struct part *part, link_addr address,
                   unsigned machine_register, bool same_run, struct instruction *out)
{
    for (unsigned i = 0; i < MAX_DERIVATIONS; i++) {
        if (!last_writer(code, part, address, machine_register, same_run, out))
            return false;
        if (out->form.operation != OPERATION_MOVE || out->form.has_memory)
            return true;
        address = out->address;
        machine_register = out->form.source;
    }
    return false;
}

bool values_origin(const struct code *code, const struct part *part, link_addr address,
                   unsigned machine_register, struct instruction *out)
{
    return origin(code, part, address, machine_register, true, out);
}

bool values_likely_origin(const struct code *code, const struct part *part, link_addr address,
                          unsigned machine_register, struct instruction *out)
{
    return origin(code, part, address, machine_register, false, out);
}

bool values_is_zero(const struct code *code, const struct part *part, link_addr address,
                    unsigned machine_register)
{
    struct instruction writer;
    return last_writer(code, part, address, machine_register, true, &writer) &&
           decode_loads_zero(&writer) &&
           code_find(code, writer.end, address + 1, FACT_BRANCHED | FACT_PINNED) > address;
}

/* Whether the function ever copies or offsets the stack pointer into this register. */
static bool ever_points_at_frame(const struct code *code, const struct part *owner,
                                 unsigned machine_register)
{
    code_each(address, code, owner, FACT_START)
    {
        if (address - owner->start > MAX_LOOK_BACK)
            break;
        if (!code_is_instruction(code, address))
            continue;
        struct instruction instruction = code_instruction(code, owner, address);
        const struct form *form = &instruction.form;
        if (form_writes(form, machine_register) &&
            ((form->operation == OPERATION_MOVE && form->source == REGISTER_SP) ||
             (form->operation == OPERATION_ADDRESS && form->base == REGISTER_SP)))
            return true;
    }
    return false;
}

/* Traces the new stack pointer back through copies, loads and sums, until it is clear whether it
 * came from the function's own frame. `from` is the register being traced, and `loads` counts the
 * reads of memory on the way. */
bool values_switches_stacks(const struct code *code, const struct part *part,
                            const struct instruction *load)
{
    if (load->form.operation == OPERATION_POP)
        return true;
    struct instruction step = *load;
    unsigned from = REGISTER_NONE, loads = 0;
    for (unsigned i = 0; i < MAX_DERIVATIONS; i++) {
        const struct form *form = &step.form;
        if (form->operation == OPERATION_MOVE || form->operation == OPERATION_ADDRESS)
            from = form->has_memory ? form->base : form->source;
        else if (form->operation != OPERATION_ADJUST && form->operation != OPERATION_ADD)
            return form->operation == OPERATION_POP && loads;
        else if (!holds(form->reads, from) && !form->has_memory && form->source < REGISTER_COUNT)
            from = form->source; /* APX's sums have a destination of their own. */
        loads += form->operation == OPERATION_MOVE && form->has_memory;

        if (from >= REGISTER_COUNT || form->segmented)
            return true; /* From a global or thread-local variable. */
        if (from == REGISTER_SP || from == REGISTER_FP)
            return loads > 1; /* Through a pointer that a local variable holds. */
        /* A register that no earlier instruction writes may hold an argument. */
        if (!last_writer(code, part, step.address, from, false, &step))
            return holds(ARGUMENT_REGISTERS, from) && part == part->owner &&
                   load->address - part->start < MAX_LOOK_BACK;
        /* The trace cannot go past a call. The value is taken to be from outside the frame, unless
         * the function somewhere points this register or the frame pointer at its frame. */
        if (flow_is_call(step.form.flow))
            return !ever_points_at_frame(code, part->owner, REGISTER_FP) &&
                   !ever_points_at_frame(code, part->owner, from);
    }
    return false;
}

static bool is_load(const struct instruction *instruction)
{
    return instruction->form.operation == OPERATION_MOVE && instruction->form.has_memory;
}

static bool saves_stack_pointer(const struct form *form)
{
    return form->source == REGISTER_SP && (form->has_memory || (form->operation == OPERATION_MOVE &&
                                                                !form_writes(form, REGISTER_FP)));
}

/* A switch between fibers saves the old stack pointer first. A jump to an older frame does not. */
static bool follows_store_of_stack_pointer(const struct code *code, const struct part *part,
                                           struct instruction step)
{
    while (code_instruction_before(code, part, step.address, &step) && step.form.flow == FLOW_NEXT)
        if (saves_stack_pointer(&step.form))
            return true;
    return false;
}

/* Whether the three loads are from a buffer of the frame pointer, the label, perhaps the pointer of
 * the processor's shadow stack, and the stack pointer. One instruction may load the first two, and
 * the first may be named by its own address. */
static bool read_jump_buffer(const struct instruction *frame, const struct instruction *label,
                             const struct instruction *stack)
{
    link_addr label_at = label->target + (label->address == frame->address) * sizeof(target_addr);
    link_addr distance = stack->target - label_at;
    return (label_at - frame->target == sizeof(target_addr) ||
            frame->form.is_relative != label->form.is_relative) &&
           (distance == sizeof(target_addr) || distance == 2 * sizeof(target_addr));
}

/* Such a jump loads the frame pointer and the stack pointer from a buffer, and then jumps through a
 * register to a label. The label is either a constant inside another function, or is in the buffer
 * too. */
bool values_unwinds(const struct code *code, const struct part *part,
                    const struct instruction *load)
{
    struct instruction jump = *load, stack, frame, label;
    for (unsigned i = 0; i < MAX_LOOK_AHEAD && jump.form.flow == FLOW_NEXT; i++) {
        if (jump.end >= part->end || !code_is_instruction(code, jump.end))
            return false;
        jump = code_instruction(code, part, jump.end);
    }
    if (jump.form.flow != FLOW_INDIRECT_JUMP || jump.form.has_memory ||
        !origin(code, part, load->end, REGISTER_SP, true, &stack) || !is_load(&stack) ||
        !origin(code, part, jump.address, REGISTER_FP, false, &frame) || !is_load(&frame) ||
        !origin(code, part, jump.address, jump.form.source, false, &label) ||
        follows_store_of_stack_pointer(code, part, *load))
        return false;
    if (is_load(&label))
        return read_jump_buffer(&frame, &label, &stack);
    return (label.form.operation == OPERATION_ADDRESS ||
            label.form.operation == OPERATION_CONSTANT) &&
           code_holds(code, label.target) && !code_is_entry(code, label.target) &&
           !code_in_function(code, part, label.target);
}

#include "arch/planner/code_as_data.h"

#include "arch/planner/values.h"

#define MAX_STEPS 64
#define MAX_CALL_DEPTH 2
#define MAX_LOCALS 4

/* So close to the load, any use but a call shows that the address is no mere function pointer. */
#define NEAR_STEPS 12

#define BYTE_ARGUMENTS (1U << REGISTER_FIRST_ARGUMENT | 1U << REGISTER_SECOND_ARGUMENT)

struct local {
    uint8_t base;
    link_addr offset;
};

/* Where the address is held, at one point of the path. */
struct trail {
    const struct code *code;
    struct decoder *decoder;
    link_addr function;
    uint32_t holders; /* A bit for each register. */
    struct local locals[MAX_LOCALS];
    unsigned local_count, steps, depth;
    bool is_near; /* The path is straight, and the address has stayed in registers. */
    bool has_looped;
};

static bool holds(const struct trail *trail, unsigned machine_register)
{
    return machine_register < REGISTER_COUNT && trail->holders >> machine_register & 1;
}

bool code_as_data_reads_past_mark(const struct code *code, struct decoder *decoder,
                                  link_addr address, const struct form *access)
{
    return !access->is_narrow || code_skip_end_branch(code, decoder, address) == address;
}

/* Further away, the value may as well be a pointer to a virtual member, which is added to and read
 * through as a word. Sanitizers read the bytes before a function. */
static bool handles_bytes(const struct trail *trail, const struct instruction *step)
{
    const struct form *form = &step->form;
    if (form->operation == OPERATION_COPY_STRING)
        return trail->holders & BYTE_ARGUMENTS;
    bool is_through = form->has_memory && (holds(trail, form->base) || holds(trail, form->index));
    if (!is_through)
        return trail->is_near && form->reads & trail->holders &&
               (form->operation == OPERATION_ADJUST || form->operation == OPERATION_ADD);
    if (!trail->is_near && (form->operation == OPERATION_ADDRESS ||
                            form->operation == OPERATION_MOVE || (int64_t)step->target < 0))
        return false;
    return step->target ||
           code_as_data_reads_past_mark(trail->code, trail->decoder, trail->function, form);
}

/* Returns whether the instruction loads the address from a local variable. */
static bool pass_through_local(struct trail *trail, const struct instruction *step)
{
    const struct form *form = &step->form;
    if (!form->has_memory || form->index != REGISTER_NONE ||
        (form->base != REGISTER_FP && form->base != REGISTER_SP))
        return false;
    bool is_store = form->source != REGISTER_NONE;
    for (struct local *local = trail->locals; local < trail->locals + trail->local_count; local++)
        if (local->base == form->base && local->offset == step->target) {
            if (is_store && !holds(trail, form->source))
                *local = trail->locals[--trail->local_count];
            return form->operation == OPERATION_MOVE;
        }
    if (is_store && holds(trail, form->source) && trail->local_count < MAX_LOCALS)
        trail->locals[trail->local_count++] = (struct local){form->base, step->target};
    return false;
}

static void pass_on(struct trail *trail, const struct instruction *step)
{
    const struct form *form = &step->form;
    bool from_local = pass_through_local(trail, step);
    bool derives =
        form->has_memory ? form->operation == OPERATION_ADDRESS && holds(trail, form->base)
        : form->operation == OPERATION_MOVE
            ? holds(trail, form->source)
            : (form->operation == OPERATION_ADD || form->operation == OPERATION_ADJUST) &&
                  form->reads & trail->holders;
    trail->is_near &= !from_local && trail->steps < NEAR_STEPS;
    trail->holders =
        from_local || derives ? trail->holders | form->writes : trail->holders & ~form->writes;
}

static bool follow(struct trail *trail, link_addr at);

static bool callee_handles_bytes(const struct trail *trail, const struct instruction *call)
{
    struct trail callee = {trail->code, trail->decoder, trail->function,
                           trail->holders & ARGUMENT_REGISTERS, .depth = trail->depth + 1};
    return call->form.flow == FLOW_CALL && trail->depth < MAX_CALL_DEPTH &&
           code_is_entry(trail->code, call->target) && follow(&callee, call->target);
}

static bool returns_at(const struct trail *trail, const struct part *part, link_addr at)
{
    struct instruction step;
    return part_holds(part, at) && part_decode(part, trail->decoder, at, &step) &&
           step.form.flow == FLOW_RETURN;
}

/* The path takes one branch back, since a loop may be entered at its test, and any branch
 * forward that has a return right after it. */
static bool follow(struct trail *trail, link_addr at)
{
    const struct part *part = NULL;
    for (; (trail->holders || trail->local_count) && trail->steps < MAX_STEPS; trail->steps++) {
        struct instruction step;
        if (!part || !part_holds(part, at))
            part = code_part_at(trail->code, at);
        if (!part || !part->bytes || !part_holds(part, at) ||
            !part_decode(part, trail->decoder, at, &step))
            return false;
        at = step.end;
        enum flow flow = step.form.flow;
        if (step.form.operation == OPERATION_FILLER)
            continue;
        if (flow == FLOW_NEXT) {
            if (handles_bytes(trail, &step))
                return true;
            pass_on(trail, &step);
            continue;
        }

        trail->is_near = false;
        if (trail->holders & BYTE_ARGUMENTS && code_calls_one_of(trail->code, trail->decoder, &step,
                                                                 &trail->code->input->handle_bytes))
            return true;
        if (flow_is_call(flow)) {
            if (callee_handles_bytes(trail, &step))
                return true;
            /* What follows a call that ends a function is another function. */
            if (at >= part->end)
                return false;
            trail->holders &= CALLEE_SAVED_REGISTERS & ~(1U << REGISTER_SP);
        } else if (flow == FLOW_JUMP ||
                   (flow == FLOW_BRANCH && step.target > at && returns_at(trail, part, at))) {
            at = step.target;
        } else if (flow != FLOW_BRANCH) {
            return false;
        } else if (step.target < at && !trail->has_looped) {
            at = step.target;
            trail->has_looped = true;
        }
    }
    return false;
}

bool code_as_data_follows(const struct code *code, struct decoder *decoder,
                          const struct instruction *load, link_addr function)
{
    struct trail trail = {code, decoder, function, load->form.writes & ~(1U << REGISTER_SP),
                          .is_near = true};
    return follow(&trail, load->end);
}

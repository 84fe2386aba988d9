#include "arch/planner/stack_depth.h"

#include <sys/param.h>

#include "arch/planner/sites.h"

/* Any address will do for the stack pointer at the entry. */
#define ENTRY_SP (UINT64_C(1) << 40)

#define WAYS_IN (FACT_BRANCHED | FACT_PINNED)

/* One function's walk. Its cleanup code, which only landings lead to, comes last. */
struct walk {
    struct depth_walker *walker;
    const struct part *owner;
    struct stack_depths depths;
    struct stack_pointers at_calls, at_labels;
    target_addr lowest_sp;
    bool in_cleanup, has_gone_to_labels;
};

static int compare_arrivals(const void *a, const void *b)
{
    return COMPARE(((const struct arrival *)a)->address, ((const struct arrival *)b)->address);
}

static void list_arrivals(struct depth_walker *walker, const struct part *owner)
{
    walker->arrivals.count = 0;
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, walker->code, part, WAYS_IN)
        {
            if (code_is_instruction(walker->code, address))
                array_push(&walker->arrivals, (struct arrival){address, part, .is_reached = false});
        }
    if (owner->next)
        array_sort(&walker->arrivals, compare_arrivals);
}

/* What differs between two paths is unknown. Returns whether `known` has changed. */
static bool merge(struct stack_pointers *known, struct stack_pointers other)
{
    struct stack_pointers before = *known;
    known->sp = before.sp == other.sp ? before.sp : 0;
    known->frame_pointer = before.frame_pointer == other.frame_pointer ? before.frame_pointer : 0;
    return known->sp != before.sp || known->frame_pointer != before.frame_pointer;
}

static void arrive(struct walk *walk, struct arrival *arrival, struct stack_pointers pointers)
{
    if (!arrival->is_reached) {
        arrival->is_reached = true;
        arrival->in_cleanup = walk->in_cleanup;
        arrival->pointers = pointers;
    } else {
        walk->depths.resumes |= walk->in_cleanup && !arrival->in_cleanup;
        if (!merge(&arrival->pointers, pointers))
            return;
    }
    array_push(&walk->walker->pending, (uint32_t)(arrival - walk->walker->arrivals.items));
}

static void go_to(struct walk *walk, link_addr address, struct stack_pointers pointers)
{
    struct depth_walker *walker = walk->walker;
    size_t count = array_count_up_to(&walker->arrivals, address, address);
    if (count && walker->arrivals.items[count - 1].address == address)
        arrive(walk, &walker->arrivals.items[count - 1], pointers);
    else
        walk->depths.is_balanced = false;
}

/* Whether something holds its address, other than as that of the function or of a landing pad. */
static bool is_label(const struct walk *walk, const struct arrival *arrival)
{
    const struct code *code = walk->walker->code;
    link_addr address = arrival->address;
    if (!(*code_facts(code, address) & FACT_PINNED) || address == walk->owner->start ||
        address == walk->owner->entry_site)
        return false;
    return !(*code_facts(code, code_skip_end_branch(code, code->decoder, address)) & FACT_LANDING);
}

static void go_to_labels(struct walk *walk, struct stack_pointers pointers)
{
    walk->depths.resumes |= walk->in_cleanup;
    /* An interpreter has hundreds of such jumps, all in one state. */
    if (walk->has_gone_to_labels && !merge(&walk->at_labels, pointers))
        return;
    if (!walk->has_gone_to_labels)
        walk->at_labels = pointers;
    walk->has_gone_to_labels = true;
    array_each(arrival, &walk->walker->arrivals)
        if (is_label(walk, arrival))
            arrive(walk, arrival, walk->at_labels);
}

static struct direct_call call_by(const struct walk *walk, const struct instruction *instruction)
{
    const struct code *code = walk->walker->code;
    bool is_known = !instruction->form.has_memory && instruction->form.is_relative &&
                    code_is_entry(code, instruction->target);
    const struct part *callee = is_known ? code_part_at(code, instruction->target) : NULL;
    return (struct direct_call){instruction->address, code_index_of(code, walk->owner),
                                callee ? code_index_of(code, callee) : NO_INDEX,
                                .is_tail = !flow_is_call(instruction->form.flow),
                                .in_cleanup = walk->in_cleanup};
}

/* Returns whether control comes back from it. */
static bool note_call(struct walk *walk, const struct instruction *instruction,
                      struct stack_pointers pointers, bool is_new)
{
    struct code *code = walk->walker->code;
    if (!walk->depths.calls)
        walk->at_calls = pointers;
    if (!walk->in_cleanup)
        merge(&walk->at_calls, pointers);
    walk->depths.calls = true;

    struct direct_call call = call_by(walk, instruction);
    call.never_returns = call.callee == NO_INDEX ? sites_never_returns(code, instruction)
                                                 : code->parts.items[call.callee].never_returns;
    if (instruction->form.flow == FLOW_INDIRECT_CALL) {
        walk->depths.calls_out |= !walk->in_cleanup;
    } else {
        /* A call of one of its own instructions leaves an address on the stack, for some trick. */
        walk->depths.is_balanced &=
            call.callee != NO_INDEX || !code_in_function(code, walk->owner, instruction->target);
        if (is_new)
            array_push(&code->calls, call);
    }
    return !call.never_returns;
}

static void note_departure(struct walk *walk, const struct instruction *instruction,
                           struct stack_pointers pointers, bool is_new)
{
    walk->depths.is_balanced &= pointers.sp == ENTRY_SP && instruction->form.flow != FLOW_NEXT;
    walk->depths.resumes |= walk->in_cleanup;
    if (is_new && instruction->form.flow != FLOW_RETURN)
        array_push(&walk->walker->code->calls, call_by(walk, instruction));
}

static void note_stack(struct walk *walk, const struct instruction *instruction,
                       struct stack_pointers pointers)
{
    target_addr operand = stack_use_operand(instruction, pointers);
    bool touches_return = operand >= ENTRY_SP && operand < ENTRY_SP + CALL_STACK_BYTES &&
                          instruction->form.operation != OPERATION_ADDRESS;
    walk->depths.is_balanced &= pointers.sp <= ENTRY_SP && !touches_return;
    walk->depths.has_data_below |= stack_use_is_below(instruction, pointers);
    if (!walk->in_cleanup)
        walk->lowest_sp = MIN(walk->lowest_sp, pointers.sp);
}

/* Follows the instructions from one arrival up to the next. */
static void walk_from(struct walk *walk, struct arrival *arrival)
{
    const struct code *code = walk->walker->code;
    const struct part *part = arrival->part;
    struct stack_pointers pointers = arrival->pointers;
    bool is_new = !arrival->is_walked;
    arrival->is_walked = true;
    for (link_addr at = arrival->address;;) {
        struct instruction instruction = code_instruction(code, part, at);
        enum flow flow = instruction.form.flow;
        note_stack(walk, &instruction, pointers);
        /* The launcher may have a system call finished by code of its own. */
        walk->depths.calls_out |= instruction.form.fixed && decode_is_syscall(&instruction);
        if (*code_facts(code, at) & FACT_MAY_DEPART)
            note_departure(walk, &instruction, pointers, is_new);
        else if (flow_is_direct_jump(flow))
            go_to(walk, instruction.target, pointers);
        if (flow == FLOW_INDIRECT_JUMP && (walk->owner->has_labels || walk->owner->opaque))
            go_to_labels(walk, pointers);
        if (flow == FLOW_NEXT)
            stack_use_step(&instruction, &pointers);
        else if (flow_is_call(flow) ? !note_call(walk, &instruction, pointers, is_new)
                                    : !flow_runs_on(flow))
            return;

        at = instruction.end;
        if (at >= part->end || !code_is_instruction(code, at))
            return;
        if (*code_facts(code, at) & WAYS_IN) {
            go_to(walk, at, pointers);
            return;
        }
    }
}

static void walk_pending(struct walk *walk)
{
    struct depth_walker *walker = walk->walker;
    while (walker->pending.count)
        walk_from(walk, &walker->arrivals.items[walker->pending.items[--walker->pending.count]]);
}

struct stack_depths stack_depth_walk(struct depth_walker *walker, const struct part *owner)
{
    struct walk walk = {walker, owner, .depths.is_balanced = true, .lowest_sp = ENTRY_SP};
    list_arrivals(walker, owner);
    go_to(&walk, owner->start, (struct stack_pointers){.sp = ENTRY_SP});
    walk_pending(&walk);
    walk.depths.is_level =
        walk.lowest_sp && (!walk.depths.calls || walk.at_calls.sp == walk.lowest_sp);

    /* An exception lands with the stack pointer of the call that it came out of. */
    walk.in_cleanup = true;
    array_each(arrival, &walker->arrivals)
        if (*code_facts(walker->code, arrival->address) & FACT_LANDING)
            arrive(&walk, arrival, walk.at_calls);
    walk_pending(&walk);

    /* With no jump of its own to a label, others come there, and with any stack pointer. The start
     * of a split-off part counts as a label only because it is the start. */
    array_each(arrival, &walker->arrivals)
        if (!walk.has_gone_to_labels && arrival->address != arrival->part->start &&
            is_label(&walk, arrival))
            arrive(&walk, arrival, (struct stack_pointers){0});
    walk.depths.is_level &= !walker->pending.count;
    walk_pending(&walk);
    return walk.depths;
}

void depth_walker_free(struct depth_walker *walker)
{
    array_free(&walker->arrivals);
    array_free(&walker->pending);
}

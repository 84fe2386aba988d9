#include "arch/planner/calls.h"

#include <sys/param.h>

#include "arch/planner/backend/tactics.h"
#include "arch/planner/sites.h"
#include "arch/planner/stack_depth.h"
#include "base/sort.h"

/* Call stubs take about as much memory as the code that they serve. In a module that is larger than
 * this, making and writing them, or finding the returns that can be inferred, would take longer
 * than most runs gain. */
#define MAX_RETARGETED_CODE (UINT64_C(8) << 20)

static struct part *part_numbered(const struct code *code, uint32_t index)
{
    return index == NO_INDEX ? NULL : &code->parts.items[index];
}

/* Replay knows a function's parts by the symbols. It would not know those that the survey found. */
static bool has_found_parts(const struct code *code, const struct part *owner)
{
    for (const struct part *part = owner->next; part; part = part->next)
        if (part->function->parent != code_index_of(code, owner))
            return true;
    return false;
}

static bool runs_on_past_end(const struct part *owner)
{
    for (const struct part *part = owner; part; part = part->next)
        if (part->falls_through)
            return true;
    return false;
}

static void survey_function(struct depth_walker *walker, struct part *owner)
{
    const struct code *code = walker->code;
    struct stack_depths depths = stack_depth_walk(walker, owner);
    owner->is_balanced = depths.is_balanced && !owner->is_shared && !sites_doubt(code, owner);
    owner->spares_red_zone = depths.has_data_below;
    owner->escapes = !owner->is_balanced || runs_on_past_end(owner);
    owner->infers_returns = code->input->infers_returns && !owner->escapes && depths.is_level &&
                            !depths.resumes && !depths.calls_out && !sites_keeps_probes(owner) &&
                            !owner->logs_hooks && !has_found_parts(code, owner);
}

static bool may_run_unprobed_code(const struct part *callee)
{
    return !callee || !sites_counted(callee) || callee->escapes;
}

/* A function escapes if one that it tail-calls does, since that runs in its place. */
static void spread_escapes(const struct code *code)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        array_each(call, &code->calls) {
            struct part *caller = part_numbered(code, call->caller);
            if (call->is_tail && !caller->escapes &&
                may_run_unprobed_code(part_numbered(code, call->callee)))
                caller->escapes = has_spread = true;
        }
    }
}

/* Compilers keep nothing below the stack pointer across a call. Hand-written code may, if it knows
 * how little stack its callees use. */
static void spread_red_zones(const struct code *code)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        array_each(call, &code->calls) {
            struct part *callee = part_numbered(code, call->callee);
            if (callee && !callee->spares_red_zone &&
                part_numbered(code, call->caller)->spares_red_zone)
                callee->spares_red_zone = has_spread = true;
        }
    }
}

/* A call that goes on as a tail call ends when that one does. So a function that keeps its probes
 * needs the exits of all that it jumps to, which after an indirect jump may be any. */
static void keep_exits_of_tail_callees(const struct code *code)
{
    bool needs_all = false;
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        array_each(call, &code->calls) {
            const struct part *caller = part_numbered(code, call->caller);
            struct part *callee = part_numbered(code, call->callee);
            if (!call->is_tail || !(caller->function->keeps_probes || caller->ends_kept_call))
                continue;
            struct instruction jump =
                code_instruction(code, code_part_at(code, call->address), call->address);
            needs_all |= jump.form.flow == FLOW_INDIRECT_JUMP;
            if (callee && !callee->ends_kept_call)
                callee->ends_kept_call = has_spread = true;
        }
    }
    array_each(part, &code->parts)
        part->infers_returns &= !needs_all && !part->ends_kept_call;
}

/* A call of code without probes that never returns, as most functions with a stack protector have.
 * It gets a stub too, whose event keeps the caller's frame from being taken for returned. */
static bool is_final_call_out(const struct code *code, const struct direct_call *call)
{
    const struct part *callee = part_numbered(code, call->callee);
    return call->never_returns && !call->in_cleanup && !(callee && sites_counted(callee));
}

static bool can_retarget(const struct layout *layout, const struct direct_call *call)
{
    const struct code *code = layout->code;
    struct instruction instruction =
        code_instruction(code, code_part_at(code, call->address), call->address);
    return code_reaches(code, instruction.target) && tactics_can_retarget(layout, &instruction);
}

/* With no `layout`, every probe is taken to find room. In cleanup code anything may be called: the
 * landing's event has said that the function will not return. */
static bool allows_inference(const struct code *code, const struct layout *layout,
                             const struct direct_call *call)
{
    if (call->is_tail)
        return !layout || layout_claim(layout, call->address).moved;
    if (is_final_call_out(code, call))
        return !layout || can_retarget(layout, call);
    return call->in_cleanup || !may_run_unprobed_code(part_numbered(code, call->callee));
}

static void keep_exits(struct part *owner, part_list *changed)
{
    if (owner->infers_returns && changed)
        array_push(changed, owner);
    owner->infers_returns = false;
}

static void check_calls(const struct code *code, const struct layout *layout, part_list *changed)
{
    spread_escapes(code);
    array_each(call, &code->calls) {
        struct part *caller = part_numbered(code, call->caller);
        if (caller->infers_returns && !allows_inference(code, layout, call))
            keep_exits(caller, changed);
    }
}

void calls_survey(struct code *code)
{
    const struct planner_input *input = code->input;
    uint64_t most_calls = MIN(code->size, MAX_RETARGETED_CODE);
    /* A call stub jumps into its callee's stubs, which must be in the same group. */
    bool is_too_large =
        (code->size > MAX_RETARGETED_CODE && !input->uses_counters) || code->groups.count > 1;
    if (input->count_only || is_too_large || !(input->retargets_calls || input->infers_returns) ||
        input->first_id + code->parts.count + most_calls > CALL_MAX_NUMBER)
        return;
    code->retargets_calls = input->retargets_calls;
    array_each(part, &code->parts)
        part->never_returns = part->owner == part && sites_has_no_return(code, part);
    CLEANUP(depth_walker_free) struct depth_walker walker = {.code = code};
    array_each(part, &code->parts)
        if (sites_counted(part))
            survey_function(&walker, part);
    spread_red_zones(code);
    keep_exits_of_tail_callees(code);
    check_calls(code, NULL, NULL);
}

static bool has_unprobed_landing(const struct layout *layout, const struct part *owner)
{
    for (const struct part *part = owner; part; part = part->next)
        code_each(address, layout->code, part, FACT_LANDING)
        {
            if (!layout_claim(layout, address).moved)
                return true;
        }
    return false;
}

void calls_revise(const struct layout *layout, part_list *changed)
{
    const struct code *code = layout->code;
    array_each(part, &code->parts) {
        part->escapes |= !part->complete;
        if (part->infers_returns && (!part->complete || has_unprobed_landing(layout, part)))
            keep_exits(part, changed);
    }
    check_calls(code, layout, changed);
}

static bool needs_stub(const struct code *code, const struct direct_call *call)
{
    if (is_final_call_out(code, call))
        return part_numbered(code, call->caller)->infers_returns;
    const struct part *callee = part_numbered(code, call->callee);
    return !call->is_tail && code->retargets_calls && callee && sites_can_skip_entry(code, callee);
}

void calls_choose(const struct layout *layout)
{
    struct code *code = layout->code;
    size_t count = 0;
    array_each(call, &code->calls)
        if (needs_stub(code, call) && can_retarget(layout, call))
            code->calls.items[count++] = *call;
    code->calls.count = count;
    array_sort_by_key(&code->calls);
}

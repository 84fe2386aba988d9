#include "arch/planner/sites.h"

#include <sys/syscall.h>

#include "arch/planner/backend/go.h"
#include "arch/planner/backend/jump_tables.h"
#include "arch/planner/backend/stack_use.h"
#include "arch/planner/values.h"

static bool leaves(const struct code *code, const struct part *part,
                   const struct instruction *instruction)
{
    switch (instruction->form.flow) {
    case FLOW_RETURN:
        return true;
    case FLOW_INDIRECT_JUMP:
        return !jump_stays_inside(code, part, instruction);
    case FLOW_BRANCH:
    case FLOW_JUMP:
        return !code_in_function(code, part, instruction->target);
    default:
        return part->owner->function->switches && !code->input->count_only &&
               values_switches_stacks(code, part, instruction);
    }
}

void sites_classify(struct code *code)
{
    AUTO_ARRAY part_list switchers = {0};
    array_each(part, &code->parts) {
        if (!part->decoded)
            continue;
        code_each(address, code, part, FACT_MAY_DEPART)
        {
            struct instruction instruction = code_instruction(code, part, address);
            if (leaves(code, part, &instruction)) {
                if (instruction.form.flow == FLOW_NEXT && !part->owner->switches_stacks) {
                    part->owner->switches_stacks = true;
                    array_push(&switchers, part->owner);
                }
                continue;
            }
            *code_facts(code, address) &= ~FACT_MAY_DEPART;
            /* The parts may have been joined after this jump was followed. */
            if (flow_is_direct_jump(instruction.form.flow))
                *code_facts(code, instruction.target) |= FACT_BRANCHED;
        }
        /* Code that nothing is seen to reach shows that a jump's targets were missed. */
        part->owner->opaque |= part->unproven && part->owner->jumps_indirect;
    }
    stack_use_survey(code, &switchers);
    array_each(part, &code->parts)
        if (part->decoded && part->owner->opaque)
            for (link_addr at = part->start; at < part->end; at++)
                if (*code_facts(code, at) & FACT_START)
                    *code_facts(code, at) |= FACT_PINNED;
}

static bool runs_into_probe(const struct code *code, const struct part *part)
{
    return code_is_filler(code, part->end, part->limit) && code_is_entry(code, part->limit) &&
           sites_counted(code_part_at(code, part->limit));
}

const char *sites_doubt(const struct code *code, const struct part *owner)
{
    if (owner->opaque)
        return "it has an indirect jump whose targets are not known";
    if (owner->has_stackless_exit)
        return "one of its exits leaves no free stack for a probe";
    for (const struct part *part = owner; part; part = part->next) {
        if (part->undecodable)
            return "it has an instruction that cannot be decoded";
        if (part->hidden_exit)
            return "it holds data, or code that only a pointer leads to";
        if (part->falls_through && part == owner && !runs_into_probe(code, part))
            return "it runs on past its end";
    }
    return NULL;
}

bool sites_has_no_return(const struct code *code, const struct part *owner)
{
    for (const struct part *part = owner; part; part = part->next)
        if (!part->decoded || part->falls_through ||
            code_find(code, part->start, part->end, FACT_MAY_DEPART) < part->end)
            return false;
    return !sites_doubt(code, owner);
}

bool sites_never_returns(const struct code *code, const struct instruction *call)
{
    if (!flow_is_call(call->form.flow))
        return false;
    if (code_calls_one_of(code, code->decoder, call, &code->input->never_return))
        return true;
    return call->form.flow == FLOW_CALL && code_is_entry(code, call->target) &&
           sites_has_no_return(code, code_part_at(code, call->target));
}

static bool returns_from_signal(const struct code *code, const struct part *owner, link_addr site)
{
    struct instruction load = code_instruction(code, owner, site);
    return load.form.operation == OPERATION_CONSTANT && load.target == SYS_rt_sigreturn &&
           *code_facts(code, load.end) & FACT_FIXED;
}

link_addr sites_entry(const struct code *code, struct part *owner)
{
    if (owner->reason)
        return 0;
    link_addr site = code_skip_end_branch(code, code->decoder, owner->start);
    owner->signs_return =
        site != owner->start && code_instruction(code, owner, owner->start).form.signs_return;
    if (site >= owner->end || !code_is_instruction(code, site))
        owner->reason = "its first instruction cannot be decoded";
    else if (returns_from_signal(code, owner, site))
        owner->reason = "unwinders know a signal's return by its bytes";
    else if (owner->loops_indirectly)
        owner->reason = "a jump table leads back to its entry";
    else
        return owner->function->is_go ? go_entry_site(code, owner) : site;
    return 0;
}

bool sites_is_loop(const struct part *owner, link_addr target)
{
    return owner->entered && !owner->function->is_go &&
           target >= owner->start + owner->signs_return && target <= owner->entry_site;
}

/* A program that has a function's address may write a jump over its entry, as mocking libraries do.
 * Every call must then still take that jump. */
bool sites_can_skip_entry(const struct code *code, const struct part *callee)
{
    return sites_counted(callee) && !sites_keeps_probes(callee) && !callee->is_pointed_to &&
           !sites_logs_landing(code, callee->entry_site);
}

static struct departure direct_departure(const struct code *code, const struct part *owner,
                                         link_addr target)
{
    const struct part *callee = code_is_entry(code, target) ? code_part_at(code, target) : NULL;
    struct departure departure = {.logs_result = owner->results && !(callee && callee->results)};
    if (callee &&
        (sites_counted(callee) || (callee->role == ROLE_HOOKED && callee->function->wanted)))
        departure.kind = DEPARTURE_TO_PROBED;
    else if ((departure.slot = code_linkage_slot(code, code->decoder, target)))
        departure.kind = DEPARTURE_THROUGH_SLOT;
    else
        departure.kind = DEPARTURE_TO_UNPROBED;
    /* The event has no return address. Replay takes that of the frame which is left. */
    departure.logs_call =
        (code->retargets_calls || owner->infers_returns) &&
        (code->input->uses_counters ? sites_counted(owner) : owner->is_balanced) && callee &&
        sites_can_skip_entry(code, callee);
    return departure;
}

static struct departure stack_departure(const struct code *code, const struct part *part,
                                        const struct instruction *load)
{
    struct departure departure = {.logs_out = stack_use_allows_log(code, load->address),
                                  .logs_in = stack_use_allows_log(code, load->end)};
    if (departure.logs_in && values_unwinds(code, part, load))
        departure.kind = DEPARTURE_UNWIND;
    else if (departure.logs_out || departure.logs_in)
        departure.kind = DEPARTURE_SWITCH;
    return departure;
}

struct departure sites_departure(const struct code *code, const struct part *part,
                                 const struct instruction *instruction)
{
    if (!(*code_facts(code, instruction->address) & FACT_MAY_DEPART))
        return (struct departure){0};
    if (instruction->form.flow == FLOW_NEXT)
        return code->input->uses_counters ? (struct departure){0}
                                          : stack_departure(code, part, instruction);
    if (!stack_use_allows_log(code, instruction->address))
        return (struct departure){0};

    const struct part *owner = part->owner;
    struct departure departure = {.logs_result = owner->results};
    if (flow_is_direct_jump(instruction->form.flow))
        departure = direct_departure(code, owner, instruction->target);
    else
        departure.kind =
            instruction->form.flow == FLOW_RETURN ? DEPARTURE_RETURN : DEPARTURE_INDIRECT;
    /* If all exits are probed, an entry at the same stack pointer can only be a tail call. */
    bool is_known = departure.kind == DEPARTURE_TO_PROBED
                        ? departure.logs_call || (owner->complete && !owner->infers_returns)
                        : departure.kind == DEPARTURE_RETURN && owner->infers_returns;
    /* The jump by which setcontext starts a fiber is no call. */
    if (code->input->uses_counters)
        is_known = departure.logs_call || departure.kind == DEPARTURE_RETURN ||
                   departure.kind == DEPARTURE_TO_UNPROBED ||
                   (departure.kind == DEPARTURE_INDIRECT && owner->function->pops_return &&
                    owner->switches_stacks);
    departure.logs_frame = sites_counted(owner) && !code->input->count_only && !is_known;
    return departure;
}

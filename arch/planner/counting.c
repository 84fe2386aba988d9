#include "arch/planner/counting.h"

#include "arch/planner/backend/counting.h"
#include "arch/planner/backend/flags.h"
#include "arch/planner/backend/stack_use.h"
#include "arch/planner/backend/tactics.h"

static bool runs_into_next(const struct code *code, const struct part *part)
{
    return part->falls_through && sites_counted(part->owner) &&
           code_is_filler(code, part->end, part->limit) && code_is_entry(code, part->limit);
}

static bool can_note_end(const struct code *code, const struct part *part, struct instruction *last)
{
    return code->input->uses_counters && !code->input->count_only && runs_into_next(code, part) &&
           stack_use_allows_log(code, part->end) &&
           code_instruction_before(code, part, part->end, last) && !flow_is_call(last->form.flow);
}

void counting_probe_end(struct layout *layout, const struct part *owner)
{
    struct instruction last;
    if (can_note_end(layout->code, owner, &last))
        tactics_place(layout, owner, last.address);
    layout_keep(layout);
}

void counting_run_on(struct assembler *assembler, const struct code *code, const struct part *part,
                     link_addr address)
{
    struct instruction last;
    if (address >= part->end && can_note_end(code, part, &last))
        assembler_count(assembler, address, COUNT_NOTE_JUMP,
                        &(struct count_operands){.function = part->limit, .jump_end = part->end});
}

/* A diverted branch goes through its stub only when it is taken. */
static bool has_noted_end(const struct layout *layout, const struct part *part)
{
    struct instruction last;
    if (!can_note_end(layout->code, part, &last))
        return false;
    struct claim claim = layout_claim(layout, last.address);
    return claim.moved && claim.way != WAY_BRANCH && claim.way != WAY_SHORT_BRANCH;
}

static void mark_way_into(const struct code *code, link_addr target)
{
    if (code_is_entry(code, target))
        code_part_at(code, target)->has_unprobed_way_in = true;
}

void counting_find_unprobed_ways(const struct layout *layout)
{
    const struct code *code = layout->code;
    array_each(part, &code->parts) {
        if (!part->decoded || !sites_counted(part->owner))
            continue;
        if (runs_into_next(code, part) && !has_noted_end(layout, part))
            mark_way_into(code, part->limit);
        code_each(address, code, part, FACT_MAY_DEPART)
        {
            struct instruction jump = code_instruction(code, part, address);
            if (flow_is_direct_jump(jump.form.flow) &&
                !(layout_claim(layout, address).moved &&
                  departure_logs(sites_departure(code, part, &jump))))
                mark_way_into(code, jump.target);
        }
    }
}

static uint32_t last_counter(const struct assembler *assembler)
{
    return (uint32_t)assembler->plan->calls.count - 1;
}

void counting_call(struct assembler *assembler, const struct code *code, link_addr original,
                   const struct part *callee)
{
    assembler_count(
        assembler, original, COUNT_CALL,
        &(struct count_operands){.counter = last_counter(assembler),
                                 .flags_are_dead = flags_are_dead(
                                     code, callee->start, assembler->flags_are_read_after_calls)});
}

/* Where frames cannot be followed, a function is its own call site, with no caller. */
void counting_entry(struct assembler *assembler, const struct code *code, link_addr original,
                    const struct part *owner)
{
    if (code->input->count_only) {
        array_push(&assembler->plan->calls,
                   (struct call_site){.caller = NO_INDEX, .callee = code_index_of(code, owner)});
        assembler_count(assembler, original, COUNT_IN_PLACE,
                        &(struct count_operands){.counter = last_counter(assembler)});
        return;
    }
    assembler_count(assembler, original, COUNT_ENTRY,
                    &(struct count_operands){
                        .function = owner->start,
                        .flags_are_dead =
                            flags_are_dead(code, original, assembler->flags_are_read_after_calls)});
}

void counting_jump(struct assembler *assembler, const struct instruction *jump,
                   struct departure departure)
{
    if (flow_is_direct_jump(jump->form.flow))
        assembler_count(assembler, jump->address, COUNT_NOTE_JUMP,
                        &(struct count_operands){.function = jump->target,
                                                 .jump_end = jump->end,
                                                 .payload = departure.slot
                                                                ? payload_of_slot(departure.slot)
                                                                : (struct payload){.slot = 0}});
    else
        assembler_count(
            assembler, jump->address, COUNT_NOTE_INDIRECT_JUMP,
            &(struct count_operands){.jump_end = jump->end, .payload = payload_of_operand(jump)});
}

/* A function's report of its own entry is left out, since its entry probe counts that call. */
void counting_hook(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id)
{
    if (kind == EVENT_HOOK_ENTER && id != HOOK_OUTERMOST)
        assembler_count(assembler, original, COUNT_HOOK, &(struct count_operands){0});
}

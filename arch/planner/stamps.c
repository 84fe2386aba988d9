#include "arch/planner/stamps.h"

#include "arch/planner/backend/stack_use.h"
#include "arch/planner/backend/tactics.h"
#include "arch/planner/sites.h"
#include "base/memory.h"

/* A call or a jump out of a function. */
struct transfer {
    const struct part *from;
    link_addr end;
    uint32_t to; /* A part, or NO_INDEX if that is known only at run time. */
    bool is_call;
};

struct function_facts {
    bool leads_to_stamped; /* It is stamped, or reaches such a function by tail calls. */
    bool has_direct_way_in, has_address;
};

struct search {
    const struct code *code;
    ARRAY(struct transfer) transfers;
    struct function_facts *functions; /* By part. */
};

static bool leaves_sight(const struct code *code, const struct part *part)
{
    code_each(address, code, part, FACT_MAY_DEPART)
    {
        struct instruction instruction = code_instruction(code, part, address);
        enum departure_kind kind = sites_departure(code, part, &instruction).kind;
        if (kind == DEPARTURE_TO_UNPROBED || kind == DEPARTURE_THROUGH_SLOT ||
            kind == DEPARTURE_INDIRECT)
            return true;
    }
    return !part->owner->complete;
}

static void note_address(struct search *search, link_addr address)
{
    const struct code *code = search->code;
    if (code_is_entry(code, address))
        search->functions[code_index_of(code, code_part_at(code, address))].has_address = true;
}

static void note_instruction(struct search *search, const struct part *part,
                             const struct instruction *instruction)
{
    const struct code *code = search->code;
    enum flow flow = instruction->form.flow;
    if (instruction->form.operation == OPERATION_ADDRESS ||
        instruction->form.operation == OPERATION_CONSTANT)
        note_address(search, instruction->target);
    struct transfer transfer = {part, instruction->end, NO_INDEX, flow_is_call(flow)};
    if (!transfer.is_call && !(*code_facts(code, instruction->address) & FACT_MAY_DEPART))
        return;
    if (flow == FLOW_CALL || flow_is_direct_jump(flow)) {
        if (!code_is_entry(code, instruction->target))
            return;
        transfer.to = code_index_of(code, code_part_at(code, instruction->target));
        search->functions[transfer.to].has_direct_way_in = true;
    } else if (flow != FLOW_INDIRECT_CALL && flow != FLOW_INDIRECT_JUMP) {
        return;
    }
    array_push(&search->transfers, transfer);
}

static void list_transfers(struct search *search)
{
    const struct code *code = search->code;
    array_each(pointer, &code->input->pointers)
        note_address(search, *pointer);
    array_each(part, &code->parts) {
        struct instruction instruction = {.end = part->start};
        while (part->decoded && code_next_notable(code, part, instruction.end, &instruction))
            note_instruction(search, part, &instruction);
    }
}

/* Whether a pointer may lead to a stamped function. */
static bool is_reached_indirectly(const struct search *search)
{
    for (size_t i = 0; i < search->code->parts.count; i++) {
        const struct function_facts *function = &search->functions[i];
        if (function->leads_to_stamped && (function->has_address || !function->has_direct_way_in))
            return true;
    }
    return false;
}

static bool may_lead_to_stamped(const struct search *search, const struct transfer *transfer,
                                bool indirectly)
{
    return transfer->to == NO_INDEX ? indirectly : search->functions[transfer->to].leads_to_stamped;
}

static void spread_over_tail_calls(struct search *search)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        bool indirectly = is_reached_indirectly(search);
        array_each(jump, &search->transfers) {
            struct function_facts *from =
                &search->functions[code_index_of(search->code, jump->from->owner)];
            if (!jump->is_call && !from->leads_to_stamped &&
                may_lead_to_stamped(search, jump, indirectly))
                from->leads_to_stamped = has_spread = true;
        }
    }
}

void stamps_probe_returns(struct layout *layout)
{
    struct code *code = layout->code;
    bool is_needed = false;
    array_each(part, &code->parts)
        is_needed = is_needed || (part->owner->stamps_exits && leaves_sight(code, part));
    if (!is_needed)
        return;

    AUTO_FREE struct function_facts *functions = memory_alloc(code->parts.count, sizeof *functions);
    struct search search = {code, .functions = functions};
    array_each(part, &code->parts)
        functions[code_index_of(code, part)].leads_to_stamped = sites_is_stamped(code, part);
    list_transfers(&search);
    spread_over_tail_calls(&search);
    bool indirectly = is_reached_indirectly(&search);
    array_each(call, &search.transfers) {
        if (call->is_call && may_lead_to_stamped(&search, call, indirectly) &&
            call->end < call->from->end && code_is_instruction(code, call->end) &&
            stack_use_allows_log(code, call->end) && tactics_place(layout, call->from, call->end))
            array_push(&code->stamped_returns, (struct stamped_return){call->end});
        layout_keep(layout);
    }
    array_free(&search.transfers);
}

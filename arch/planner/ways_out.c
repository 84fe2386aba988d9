#include "arch/ways_out.h"

#include "arch/planner/backend/linkage.h"
#include "arch/planner/code.h"
#include "arch/planner/stores.h"

static void add_way(struct ways_out *ways, const struct code *code,
                    const struct instruction *instruction)
{
    enum flow flow = instruction->form.flow;
    bool is_call = flow_is_call(flow);
    if (flow == FLOW_CALL || flow_is_direct_jump(flow)) {
        link_addr slot = code_linkage_slot(code, code->decoder, instruction->target);
        array_push(&ways->known, (struct way_out){slot ?: instruction->target, slot != 0, is_call});
    } else if (instruction->form.base == REGISTER_PC) {
        array_push(&ways->known, (struct way_out){instruction->target, true, is_call});
    } else {
        ways->has_other_jumps |= !is_call;
    }
}

/* Where an argument has several copies, the one that was made last is the one that is passed. */
static void trace_arguments(struct ways_out *ways, const struct code *code, link_addr at,
                            link_addr end)
{
    unsigned holds[REGISTER_COUNT] = {0}, age = 0, made[REGISTER_COUNT] = {0};
    for (unsigned position = 1; position <= WATCH_MAX_ARGUMENTS; position++)
        holds[linkage_argument_register(position)] = position;
    struct instruction step;
    for (;; at = step.end) {
        if (at >= end || !code_decode_anywhere(code, code->decoder, at, &step))
            return;
        const struct form *form = &step.form;
        if (form->flow != FLOW_NEXT)
            break;
        bool copies = form->operation == OPERATION_MOVE && form->source < REGISTER_COUNT;
        unsigned copied = copies ? holds[form->source] : 0;
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            if (form_writes(form, number)) {
                holds[number] = copied;
                made[number] = ++age;
            }
    }
    if (ways->known.count != 1 ||
        (step.form.flow != FLOW_JUMP && step.form.flow != FLOW_INDIRECT_JUMP) || step.end != end)
        return;
    for (unsigned position = 1; position <= WATCH_MAX_ARGUMENTS; position++) {
        unsigned number = linkage_argument_register(position);
        uint8_t *passed = &ways->passed_as[holds[number]];
        if (holds[number] && (!*passed || made[number] > made[linkage_argument_register(*passed)]))
            *passed = (uint8_t)position;
    }
}

struct ways_out ways_out_of(const struct planner_input *input, link_addr start, uint64_t size)
{
    struct code code = {.input = input, .reach_high = UINT64_MAX, .decoder = decoder_new(size)};
    struct ways_out ways = {0};
    struct instruction instruction;
    for (link_addr at = start;
         at - start < size && code_decode_anywhere(&code, code.decoder, at, &instruction);
         at = instruction.end) {
        enum flow flow = instruction.form.flow;
        if (flow == FLOW_NEXT)
            ways.has_stores |= stores_include(&instruction);
        else if (flow_is_direct_jump(flow) ? instruction.target - start >= size
                                           : flow_is_call(flow) || flow == FLOW_INDIRECT_JUMP)
            add_way(&ways, &code, &instruction);
    }
    trace_arguments(&ways, &code, start, start + size);
    decoder_free(code.decoder);
    return ways;
}

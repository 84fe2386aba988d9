#include "arch/ways_out.h"

#include "arch/planner/backend/decode.h"
#include "arch/planner/backend/linkage.h"
#include "arch/planner/code.h"
#include "arch/planner/stores.h"
#include "base/index_map.h"

/* How many instructions the search for a result looks at. */
#define MAX_STEPS 1000

struct path {
    link_addr at;
    uint32_t zeros; /* A bit for each register that is known to hold 0. */
};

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

static uint32_t zeros_after(const struct instruction *step, uint32_t zeros)
{
    const struct form *form = &step->form;
    bool copies_zero = form->operation == OPERATION_MOVE && form->source < REGISTER_COUNT &&
                       zeros >> form->source & 1;
    return copies_zero || decode_loads_zero(step) ? zeros | form->writes : zeros & ~form->writes;
}

static bool has_own_result(const struct code *code, link_addr start, uint64_t size)
{
    AUTO_ARRAY ARRAY(struct path) paths = {0};
    CLEANUP(index_map_free) struct index_map seen = {0};
    array_push(&paths, (struct path){start, 0});
    for (uint32_t steps = 0; paths.count && steps < MAX_STEPS;) {
        struct path path = paths.items[--paths.count];
        struct index_key key = {.a = (uint32_t)(path.at - start), .b = path.zeros};
        struct instruction step;
        if (path.at - start >= size || index_map_intern(&seen, key, steps) != steps)
            continue;
        steps++;
        if (!code_decode_anywhere(code, code->decoder, path.at, &step))
            continue;
        enum flow flow = step.form.flow;
        if (flow == FLOW_RETURN && !(path.zeros >> REGISTER_RESULT & 1))
            return true;
        uint32_t zeros = zeros_after(&step, path.zeros);
        if (flow_is_direct_jump(flow))
            array_push(&paths, (struct path){step.target, zeros});
        if (flow_runs_on(flow) && !flow_is_call(flow))
            array_push(&paths, (struct path){step.end, zeros});
    }
    return false;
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
    ways.has_own_result = has_own_result(&code, start, size);
    decoder_free(code.decoder);
    return ways;
}

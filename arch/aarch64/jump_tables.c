/* Compilers turn a switch into a table of offsets, and a jump to a base plus one of them:
 *
 *     ldrb w1, [table, index]; adr x2, base; add x1, x2, w1, sxtb #2; br x1
 *
 * Nothing marks where such a table ends, and its address may be loaded far from the jump. But they
 * put no data in a function, and a patch covers just one instruction. So every instruction of the
 * function that no other runs on into is taken for a case. */
#include "arch/planner/backend/jump_tables.h"

#include "arch/aarch64/encoding.h"
#include "arch/planner/values.h"
#include "base/cursor.h"

#define MAX_WORDS_TO_BOUND 12
#define MAX_UNBOUNDED_CASES 256

#define IS_COMPARISON(word) matches(word, 0x7fc0001f, 0x7100001f) /* cmp with a constant */
#define IS_EXTENDED(word) field(word, 21, 1)

static bool goes_by_sum(const struct code *code, const struct part *part,
                        const struct instruction *jump, struct instruction *sum)
{
    return jump->form.flow == FLOW_INDIRECT_JUMP && !jump->form.has_memory &&
           values_origin(code, part, jump->address, jump->form.source, sum) &&
           sum->form.operation == OPERATION_ADD;
}

static link_addr address_in(const struct code *code, const struct part *part, link_addr user,
                            unsigned number)
{
    struct instruction load;
    return values_likely_origin(code, part, user, number, &load) &&
                   load.form.operation == OPERATION_ADDRESS && load.form.is_relative
               ? load.target
               : 0;
}

static size_t count_cases(const struct part *part, link_addr load)
{
    for (link_addr at = load; at > part->start && load - at < MAX_WORDS_TO_BOUND * WORD_SIZE;) {
        at -= WORD_SIZE;
        uint32_t word = word_at(part->bytes + (at - part->start));
        if (IS_COMPARISON(word))
            return field(word, 10, 12) + 1;
    }
    return MAX_UNBOUNDED_CASES;
}

/* Whether a case may be the function's entry, which a probe would count as a call. */
static bool may_lead_to_entry(const struct code *code, const struct part *part,
                              const struct instruction *sum)
{
    uint32_t word = word_at(sum->bytes);
    link_addr base = address_in(code, part, sum->address, RN(word));
    link_addr entry = code_skip_end_branch(code, code->decoder, part->owner->start);
    struct instruction load;
    if (!values_likely_origin(code, part, sum->address, RM(word), &load) ||
        load.form.index == REGISTER_NONE || !load.form.access_size)
        return false; /* It is no switch, but a jump into a run of code. */
    link_addr table = address_in(code, part, load.address, load.form.base);
    size_t size = 0, count = count_cases(part, load.address);
    const uint8_t *bytes = table ? code_bytes_at(code, table, &size) : NULL;
    if (!base || !bytes)
        return true;

    bool is_signed = (IS_EXTENDED(word) && field(word, 15, 1)) || field(word_at(load.bytes), 23, 1);
    unsigned shift = field(word, 10, IS_EXTENDED(word) ? 3 : 6);
    unsigned unused_bits = 64 - 8U * load.form.access_size;
    for (struct cursor cases = cursor_over(bytes, size); count--;) {
        uint64_t offset = cursor_unsigned(&cases, load.form.access_size);
        if (is_signed)
            offset = (uint64_t)((int64_t)(offset << unused_bits) >> unused_bits);
        link_addr target = base + (offset << shift);
        if (cases.failed || (!code_in_function(code, part, target) && target != part->end))
            break;
        if (target >= part->owner->start && target <= entry)
            return true;
    }
    return false;
}

/* Small numbers read as undefined instructions, which no compiler emits. */
static bool may_hold_data(const struct part *part)
{
    struct instruction step = {.end = part->start};
    while (!part->holds_data && step.end < part->end && part_decode(part, NULL, step.end, &step)) {
        uint32_t word = word_at(step.bytes);
        if ((word && word <= UINT16_MAX) ||
            (IS_LOAD_LITERAL(word) && part_holds(part, step.target)))
            return true;
    }
    return step.end < part->end;
}

static void add_cases(const struct code *code, const struct part *part, address_array *cases)
{
    bool is_run_into = true;
    struct instruction step = {.end = part->start};
    while (step.end < part->end && part_decode(part, NULL, step.end, &step)) {
        if (step.form.operation == OPERATION_FILLER)
            continue;
        if (!is_run_into && !code_is_instruction(code, step.address))
            array_push(cases, step.address);
        is_run_into = flow_runs_on(step.form.flow);
    }
}

/* Unoptimized code has one jump for all the gotos of a function, so no one run leads to it. */
static bool may_go_by_sum(const struct code *code, const struct part *part,
                          const struct instruction *jump)
{
    struct instruction sum;
    return jump->form.flow == FLOW_INDIRECT_JUMP && !jump->form.has_memory &&
           values_likely_origin(code, part, jump->address, jump->form.source, &sum) &&
           sum.form.operation == OPERATION_ADD &&
           code->input->has_frame(code->input->context, jump->address);
}

static bool has_switch(const struct code *code, struct part *part)
{
    bool found = false;
    struct instruction jump = {.end = part->start}, sum;
    while (jump.end < part->end && part_decode(part, NULL, jump.end, &jump)) {
        if (!code_is_instruction(code, jump.address))
            continue;
        if (goes_by_sum(code, part, &jump, &sum)) {
            found = true;
            part->owner->loops_indirectly |=
                !code->input->has_frame(code->input->context, jump.address) &&
                may_lead_to_entry(code, part, &sum);
        }
        found = found || may_go_by_sum(code, part, &jump);
    }
    return found;
}

address_array jump_tables_read(struct code *code, const reference_array *addresses)
{
    (void)addresses;
    address_array cases = {0};
    array_each(part, &code->parts)
        if (part->decoded && part->jumps_indirect && has_switch(code, part) &&
            !may_hold_data(part)) {
            part->owner->has_labels = part->owner->has_table = true;
            for (const struct part *each = part->owner; each; each = each->next)
                if (each->decoded && (each == part || !may_hold_data(each)))
                    add_cases(code, each, &cases);
        }
    return cases;
}

bool jump_stays_inside(const struct code *code, const struct part *part,
                       const struct instruction *jump)
{
    struct part *owner = part->owner;
    struct instruction sum;
    if (goes_by_sum(code, part, jump, &sum)) {
        owner->opaque |= owner->has_labels && !owner->has_table;
        return owner->has_table;
    }
    return owner->has_labels && code->input->has_frame(code->input->context, jump->address);
}

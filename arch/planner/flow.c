#include "arch/planner/flow.h"

#include "arch/planner/backend/stack_use.h"
#include "arch/planner/code_as_data.h"
#include "arch/planner/loops.h"
#include "arch/planner/syscall_sites.h"

#define PADDING_ALIGNMENT 16

static void refer(struct walker *walker, const struct part *part, enum reference_kind kind,
                  link_addr target)
{
    array_push(&walker->references,
               (struct reference){target, code_index_of(walker->code, part), kind});
}

/* Position-independent code may take the address of a function from the GOT. */
static void note_slot(struct walker *walker, struct part *part, const struct instruction *load)
{
    link_addr function = code_slot_target(walker->code, load->target);
    if (code_is_entry(walker->code, function) &&
        code_as_data_follows(walker->code, walker->decoder, load, function))
        refer(walker, part, REFERENCE_ACCESS, function);
}

static void note_operand(struct walker *walker, struct part *part,
                         const struct instruction *instruction, bool proven)
{
    const struct code *code = walker->code;
    const struct form *form = &instruction->form;
    link_addr target = instruction->target;
    if (form->flow == FLOW_INDIRECT_JUMP && form->base != REGISTER_PC)
        part->jumps_indirect = true;
    if (form->flow == FLOW_INDIRECT_JUMP && form->base == REGISTER_NONE &&
        form->index != REGISTER_NONE)
        refer(walker, part, REFERENCE_TABLE, target);

    if (proven && form->is_relative && form->operation == OPERATION_MOVE)
        note_slot(walker, part, instruction);

    bool by_address = form->is_relative && form->operation == OPERATION_ADDRESS;
    bool by_constant = code->input->fixed_address && form->operation == OPERATION_CONSTANT &&
                       code_holds(code, target);
    if (!by_address && !by_constant) {
        if (proven && form->is_relative && code_holds(code, target) &&
            code_as_data_reads_past_mark(code, walker->decoder, target, form))
            refer(walker, part, REFERENCE_ACCESS, target);
    } else if (!code_is_entry(code, target)) {
        refer(walker, part, proven && by_address ? REFERENCE_ADDRESS : REFERENCE_CONSTANT, target);
    } else if (proven && code_as_data_follows(code, walker->decoder, instruction, target)) {
        refer(walker, part, REFERENCE_ACCESS, target);
    } else {
        refer(walker, part, REFERENCE_FUNCTION, target);
    }
}

static void note_call(struct walker *walker, struct part *part, const struct instruction *call)
{
    if (call->form.flow == FLOW_CALL && code_is_entry(walker->code, call->target))
        code_note_called(walker->code, call->target);
    else if (call->form.flow == FLOW_CALL)
        refer(walker, part, REFERENCE_CALL, call->target);

    if (call->end + RETURN_SIZE < part->end &&
        code_calls_one_of(walker->code, walker->decoder, call, &walker->code->input->grow_stack)) {
        *code_facts(walker->code, call->end + RETURN_SIZE) |= FACT_PINNED;
        array_push(&walker->pending, call->end + RETURN_SIZE);
    }
    if (code_calls_one_of(walker->code, walker->decoder, call,
                          &walker->code->input->return_twice)) {
        link_addr site = code_skip_end_branch(walker->code, walker->decoder, call->end);
        if (site < part->end)
            *code_facts(walker->code, site) |= FACT_PINNED | FACT_LANDING;
    }
}

static bool may_load_stack_pointer(const struct form *form)
{
    if (form->operation == OPERATION_POP)
        return form->source == REGISTER_SP;
    return form->operation == OPERATION_MOVE && form_writes(form, REGISTER_SP);
}

static void note(struct walker *walker, struct part *part, const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    bool notable = form->flow == FLOW_RETURN || form->flow == FLOW_INDIRECT_JUMP;
    if (flow_is_direct_jump(form->flow)) {
        notable = !part_holds(part, instruction->target);
        if (notable) {
            refer(walker, part, REFERENCE_JUMP, instruction->target);
        } else {
            *code_facts(walker->code, instruction->target) |= FACT_BRANCHED;
            array_push(&walker->pending, instruction->target);
            loops_note_branch(walker->code, instruction);
        }
    } else if (form->flow != FLOW_CALL) {
        notable |= may_load_stack_pointer(form);
        note_operand(walker, part, instruction, true);
    }
    if (flow_is_call(form->flow))
        note_call(walker, part, instruction);
    if (notable)
        *code_facts(walker->code, instruction->address) |= FACT_MAY_DEPART;
    part->loads_call_constant |= syscall_sites_loads_constant(walker->code, instruction);
    part->has_deep_data |= stack_use_is_deep(instruction);
    part->uses_ring_register |= form->uses_ring_register;
}

/* Instructions that share bytes, as where a branch skips a lock prefix, stay where they are. */
static void mark_proven(const struct code *code, const struct instruction *instruction)
{
    uint8_t *facts = code_facts(code, instruction->address);
    for (unsigned i = 0; i < instruction->form.length; i++)
        facts[i] =
            facts[i] & FACT_CODE ? facts[i] | FACT_FIXED : (facts[i] & ~FACT_START) | FACT_CODE;
    facts[0] |= FACT_START | (instruction->form.fixed ? FACT_FIXED : 0);
}

/* Byte n of the result is 1 if bit n of `bits` is set, for n up to 7. */
static uint64_t spread_bits(uint64_t bits)
{
    uint64_t apart = (bits & 0xff) * EACH_BYTE & UINT64_C(0x8040201008040201);
    return (apart + 0x7f * EACH_BYTE) >> 7 & EACH_BYTE;
}

/* Proves the plain instructions from `address` on, about which there is nothing to note, and
 * returns where they end. It stops before any that touches a proven byte. */
static link_addr prove_plain(const struct walker *walker, const struct part *part,
                             link_addr address)
{
    /* Facts are written a word at a time, and those of the next part are another thread's. */
    uint64_t word;
    if (part->end - address < sizeof word)
        return address;
    uint64_t starts = decode_skim(walker->decoder, part->bytes + (address - part->start),
                                  part->end - address - sizeof word);
    if (starts == 1)
        return address;
    link_addr end = address + decode_skimmed_size(starts);
    link_addr proven = code_find(walker->code, address, end + sizeof word, FACT_CODE);
    if (proven < end)
        starts &= (UINT64_C(2) << (proven - address)) - 1;
    unsigned size = decode_skimmed_size(starts);
    uint64_t covered = (UINT64_C(1) << size) - 1;
    starts &= covered;
    for (uint8_t *facts = code_facts(walker->code, address); covered;
         facts += sizeof word, covered >>= sizeof word, starts >>= sizeof word) {
        uint64_t bytes = spread_bits(covered);
        memcpy(&word, facts, sizeof word);
        word =
            (word & ~(bytes * FACT_START)) | bytes * FACT_CODE | spread_bits(starts) * FACT_START;
        memcpy(facts, &word, sizeof word);
    }
    return address + size;
}

static void follow_run(struct walker *walker, struct part *part, link_addr address)
{
    /* If the last real instruction is a call, the compiler knew that it never returns. Only after
     * any other kind can control run past the end of the part. */
    bool may_run_off = false;
    while (address < part->end) {
        struct instruction instruction;
        if (code_is_instruction(walker->code, address))
            return;
        link_addr after_plain = prove_plain(walker, part, address);
        may_run_off |= after_plain != address;
        address = after_plain;
        if (code_is_instruction(walker->code, address))
            return;
        if (!code_decode(walker->code, part, walker->decoder, address, &instruction) ||
            instruction.end > part->end) {
            part->undecodable = true;
            return;
        }
        mark_proven(walker->code, &instruction);
        note(walker, part, &instruction);
        if (!flow_runs_on(instruction.form.flow))
            return;
        if (instruction.form.operation != OPERATION_FILLER || address == part->start)
            may_run_off = !flow_is_call(instruction.form.flow);
        address = instruction.end;
    }
    part->falls_through |= may_run_off;
    if (address < part->limit)
        *code_facts(walker->code, address) |= FACT_PINNED;
}

void flow_follow(struct walker *walker, struct part *part, link_addr address)
{
    array_push(&walker->pending, address);
    while (walker->pending.count)
        follow_run(walker, part, walker->pending.items[--walker->pending.count]);
}

/* Finds the next run of unproven bytes from *start, and returns its end. */
static link_addr next_gap(const struct code *code, link_addr *start, link_addr limit)
{
    for (uint64_t word; *start + sizeof word <= limit; *start += sizeof word) {
        memcpy(&word, code_facts(code, *start), sizeof word);
        if (~word & FACT_CODE * EACH_BYTE)
            break;
    }
    while (*start < limit && *code_facts(code, *start) & FACT_CODE)
        ++*start;
    return code_find(code, *start, limit, FACT_CODE);
}

/* Marks the starts of the plain instructions from `at` on, and returns where they end. */
static link_addr guess_plain(const struct walker *walker, const struct part *part, link_addr at,
                             link_addr end)
{
    if (at >= end)
        return at;
    uint64_t starts = decode_skim(walker->decoder, part->bytes + (at - part->start), end - at);
    for (; starts & (starts - 1); starts &= starts - 1)
        *code_facts(walker->code, at + (unsigned)__builtin_ctzll(starts)) |= FACT_START;
    return at + decode_skimmed_size(starts);
}

void flow_begin(struct walker *walker, struct part *part)
{
    part->decoded = true;
    *code_facts(walker->code, part->start) |= FACT_PINNED;
    if (!part->function->may_be_data)
        flow_follow(walker, part, part->start);

    for (link_addr at = part->start, end; end = next_gap(walker->code, &at, part->end), at < end;) {
        struct instruction guess;
        for (; (at = guess_plain(walker, part, at, end)) < end &&
               part_decode(part, walker->decoder, at, &guess);
             at = guess.end) {
            *code_facts(walker->code, at) |= FACT_START;
            if (guess.form.flow != FLOW_CALL && !flow_is_direct_jump(guess.form.flow))
                note_operand(walker, part, &guess, false);
        }
        part->holds_data |= at != end;
        at = end;
    }
}

/* Returns where the padding at the start of the gap ends. */
static link_addr mark_padding(struct walker *walker, const struct part *part, link_addr start,
                              link_addr end)
{
    link_addr at = start, aligned = start;
    struct instruction filler;
    while (at < end && part_decode(part, walker->decoder, at, &filler) && filler.end <= end &&
           filler.form.operation == OPERATION_FILLER) {
        at = filler.end;
        if (aligned % PADDING_ALIGNMENT && at % PADDING_ALIGNMENT == 0)
            aligned = at;
    }
    /* Before bytes of an unknown kind, only what alignment explains is certain to be padding. */
    link_addr padding_end = at == end ? end : start >= part->end ? aligned : start;
    if (!part->undecodable)
        for (link_addr byte = start; byte < padding_end; byte++)
            *code_facts(walker->code, byte) |= FACT_PADDING;
    return padding_end;
}

static void examine_gap(struct walker *walker, struct part *part, link_addr at, link_addr end)
{
    while (at < end) {
        struct instruction guess;
        if (!part_decode(part, walker->decoder, at, &guess)) {
            at++;
            continue;
        }
        enum flow flow = guess.form.flow;
        bool direct = flow == FLOW_CALL || flow_is_direct_jump(flow);
        if (direct && !code_is_entry(walker->code, guess.target))
            refer(walker, part, REFERENCE_GUESS, guess.target);
        if (at < part->end && flow != FLOW_STOP && guess.form.operation != OPERATION_FILLER)
            part->unproven = true;
        /* Code that runs on does so into bytes that must then be an instruction's start. */
        if (guess.end >= end && flow_runs_on(flow) && guess.form.operation != OPERATION_FILLER)
            refer(walker, part, REFERENCE_GUESS, end);
        /* After an unknown instruction, the next one may start at any byte. */
        at = part->undecodable ? at + 1 : guess.end;
    }
}

void flow_finish(struct walker *walker, struct part *part)
{
    for (link_addr at = part->start, end; end = next_gap(walker->code, &at, part->limit), at < end;
         at = end) {
        link_addr rest = mark_padding(walker, part, at, end);
        examine_gap(walker, part, rest, end);
        if (rest < end && rest < part->end && code_find(walker->code, at, end, FACT_PINNED) < end)
            part->hidden_exit = true;
    }
}

/* The sequences that count (planner/backend/counting.h). */
#include "arch/planner/backend/counting.h"

#include "arch/aarch64/sequence.h"
#include "arch/planner/backend/flags.h"

/* No sequence of this machine changes a flag, so it never matters whether they are free. */
bool flags_are_read_after_calls(const struct code *code)
{
    (void)code;
    return true;
}

bool flags_are_dead(const struct code *code, link_addr address, bool read_after_calls)
{
    (void)code, (void)address, (void)read_after_calls;
    return false;
}

static void add_to_counter(struct sequence *sequence, uint32_t counter)
{
    byte_array *code = sequence->code;
    array_push(&sequence->assembler->plan->counters, (uint32_t)code->count);
    emit_constant(code, X16, (uint32_t)(RING_HEADER - counter_offset(counter)));
    emit(code, asm_sub(X16, X15, X16));
    emit(code, asm_ldr(WIDTH_64, X17, X16, 0));
    emit(code, asm_add_constant(X17, X17, 1));
    emit(code, asm_str(WIDTH_64, X17, X16, 0));
}

static void count_arrival(struct sequence *sequence, enum count_kind kind, link_addr function)
{
    byte_array *code = sequence->code;
    if (kind == COUNT_ENTRY) {
        assembler_load_address(sequence->assembler, X16, function);
    } else {
        emit(code, asm_mov(X16, X0));
        emit(code, asm_movk(X16, UINT64_C(1) << ARC_HOOKED_BIT, 3));
    }
    sequence_load_code_address(sequence, kind == COUNT_ENTRY ? X30 : X1);
    emit(code, asm_mov(X17, X30));
    sequence_call(sequence, runtime_count);
}

/* For a jump to a PLT entry, the payload reads its slot, but the note names the entry. */
static void note_jump(struct sequence *sequence, enum count_kind kind,
                      const struct count_operands *operands)
{
    byte_array *code = sequence->code;
    const struct payload *payload = &operands->payload;
    size_t to_unprobed = 0;
    emit(code, asm_add_constant(X16, X15, -COUNTER_HEADER_SIZE));
    if (payload->slot || payload->is_register || payload->is_probed) {
        sequence_load_payload(sequence, payload, true);
        emit(code, asm_str(WIDTH_64, X30, X16, IN_COUNTERS(COUNTER_JUMP_TARGET)));
        emit(code, asm_ubfx(X17, X30, 8 * REGION_BYTE, 8));
        emit(code, asm_add_constant(X17, X17, IN_COUNTERS(COUNTER_PROBED)));
        emit(code, asm_ldrb_indexed(X17, X16, X17));
        to_unprobed = emit_forward(code, asm_cbz(X17));
    }
    emit(code, asm_add_constant(X17, SP, 0));
    emit(code, asm_str(WIDTH_64, X17, X16, IN_COUNTERS(COUNTER_JUMP_STACK)));
    if (kind == COUNT_NOTE_JUMP) {
        assembler_load_address(sequence->assembler, X17, operands->function);
        emit(code, asm_str(WIDTH_64, X17, X16, IN_COUNTERS(COUNTER_JUMP_TARGET)));
    }
    assembler_load_address(sequence->assembler, X17, operands->jump_end);
    emit(code, asm_str(WIDTH_64, X17, X16, IN_COUNTERS(COUNTER_JUMP_END)));
    if (to_unprobed)
        land_branch(code, to_unprobed);
}

void assembler_count(struct assembler *assembler, link_addr original, enum count_kind kind,
                     const struct count_operands *operands)
{
    struct sequence sequence = sequence_begin(assembler, original, kind, operands->counter);
    if (kind == COUNT_CALL || kind == COUNT_IN_PLACE)
        add_to_counter(&sequence, operands->counter);
    else if (kind == COUNT_ENTRY || kind == COUNT_HOOK)
        count_arrival(&sequence, kind, operands->function);
    else
        note_jump(&sequence, kind, operands);
    sequence_commit(&sequence);
    sequence_end(&sequence);
}

link_addr counters_direct_callee(const uint8_t code[MAX_CALL_SIZE], link_addr end)
{
    return IS_BL(word_at(code)) ? jump_target(word_at(code), end - WORD_SIZE) : 0;
}

/* The sequence that fetches values (arch/fetch.h). An operand is worked out in x16. */
#include "arch/aarch64/dwarf_registers.h"
#include "arch/aarch64/sequence.h"

_Static_assert(RING_MAX_TEXT == VALUE_MAX_TEXT, "the runtime cuts text where replay expects it");

struct fetcher {
    struct sequence sequence;
    const struct fetch *fetch;
    offset_array failures; /* The branches that give up. */
};

static void add_offset(byte_array *code, int32_t offset)
{
    if (!offset)
        return;
    emit_constant(code, X17, offset < 0 ? -(uint32_t)offset : (uint32_t)offset);
    emit(code, offset < 0 ? asm_sub(X16, X16, X17) : asm_add(X16, X16, X17, LSL, 0));
}

/* Goes on only if `size` bytes can be read at x16 + `offset`, which it leaves in x16. */
static void check(struct fetcher *fetcher, int32_t offset, uint32_t size)
{
    byte_array *code = fetcher->sequence.code;
    add_offset(code, offset);
    emit_constant(code, X17, fetcher->fetch->request_id + 1);
    sequence_call(&fetcher->sequence, runtime_check);
    emit(code, asm_add_constant(X30, X17, -(int32_t)size));
    array_push(&fetcher->failures, (uint32_t)emit_forward(code, asm_branch_if_negative(X30)));
}

static void load_operand(struct fetcher *fetcher, struct operand operand)
{
    if (sequence_register(&fetcher->sequence, operand.base, X16) != X16)
        emit(fetcher->sequence.code, asm_mov(X16, operand.base));
    for (unsigned i = 0; i < operand.load_count; i++) {
        check(fetcher, operand.offsets[i], sizeof(uint64_t));
        emit(fetcher->sequence.code, asm_ldr(WIDTH_64, X16, X16, 0));
    }
}

/* Text of no length may have any address. */
static void copy_text(struct fetcher *fetcher)
{
    byte_array *code = fetcher->sequence.code;
    if (fetcher->fetch->kind == FETCH_STRING)
        emit(code, asm_all_ones(X16));
    else
        load_operand(fetcher, fetcher->fetch->length);
    emit(code, asm_str(WIDTH_64, X16, SP, FRAME_LENGTH));
    size_t is_empty = emit_forward(code, asm_cbz(X16));
    load_operand(fetcher, fetcher->fetch->at);
    check(fetcher, 0, 1);
    land_branch(code, is_empty);
    sequence_call(&fetcher->sequence, runtime_copy_text);
}

/* The register that holds this word of the payload, which may be loaded to x17. */
static unsigned load_word(struct fetcher *fetcher, uint32_t index)
{
    struct register_word source = fetcher->fetch->registers[index];
    if (fetcher->fetch->kind == FETCH_OPERAND)
        return X16;
    if (fetcher->fetch->kind == FETCH_MEMORY)
        emit(fetcher->sequence.code, asm_ldr(WIDTH_64, X17, X16, index * sizeof(uint64_t)));
    else if (source.dwarf_number >= DWARF_V0)
        emit(fetcher->sequence.code, asm_umov(X17, source.dwarf_number - DWARF_V0, source.word));
    else
        return sequence_register(&fetcher->sequence, source.dwarf_number, X17);
    return X17;
}

static void copy_words(struct fetcher *fetcher)
{
    const struct fetch *fetch = fetcher->fetch;
    byte_array *code = fetcher->sequence.code;
    uint32_t count = fetch->kind == FETCH_OPERAND ? 1 : fetch->word_count;
    if (fetch->kind != FETCH_REGISTERS)
        load_operand(fetcher, fetch->at);
    if (fetch->kind == FETCH_MEMORY)
        check(fetcher, fetch->displacement, count * sizeof(uint64_t));
    sequence_find_event(&fetcher->sequence, X30);
    for (uint32_t i = 0; i < count; i++)
        emit(code, asm_str(WIDTH_64, load_word(fetcher, i), X30, event_word(1 + i)));
    emit(code, asm_movz(X17, count, 0));
}

/* Writes the payload, and leaves the count of its words in x17. */
static void copy_payload(struct fetcher *fetcher)
{
    byte_array *code = fetcher->sequence.code;
    enum fetch_kind kind = fetcher->fetch->kind;
    if (kind == FETCH_NOTE_CHANGE) {
        sequence_add_one(&fetcher->sequence, RING_CHANGES);
    } else {
        (kind == FETCH_STRING || kind == FETCH_COUNTED_TEXT ? copy_text : copy_words)(fetcher);
        if (!fetcher->failures.count)
            return;
    }
    size_t done = kind == FETCH_NOTE_CHANGE ? 0 : emit_forward(code, asm_b(0));
    array_each(failure, &fetcher->failures)
        land_branch(code, *failure);
    emit(code, asm_movz(X17, 0, 0));
    if (done)
        land_branch(code, done);
}

void assembler_fetch(struct assembler *assembler, link_addr original, uint32_t id,
                     const struct fetch *fetch)
{
    struct fetcher fetcher = {sequence_begin(assembler, original, EVENT_VALUE, id), .fetch = fetch};
    struct sequence *sequence = &fetcher.sequence;
    byte_array *code = sequence->code;
    array_last(&assembler->plan->points)->log.fetches = true;
    copy_payload(&fetcher);
    array_free(&fetcher.failures);

    emit(code, asm_str(WIDTH_32, ZR, X15, IN_RING(RING_JUST_ANSWERED)));
    emit(code, asm_str(WIDTH_64, X17, SP, FRAME_LENGTH));
    sequence_load_head(sequence, EVENT_VALUE, id);
    emit(code, asm_orr(X30, X30, X17, LSL, EVENT_KIND_BITS));
    sequence_find_event(sequence, X16);
    emit(code, asm_str(WIDTH_64, X30, X16, event_word(0)));

    /* The event ends as one with no payload would, that began so many words later. */
    emit(code, asm_ldr(WIDTH_64, X30, SP, FRAME_LENGTH));
    emit(code, asm_add(X16, X16, X30, LSL, WIDTH_64));
    emit(code, asm_add(X17, X17, X30, LSL, WIDTH_64));
    sequence_commit_event(sequence, 1);
    sequence_end(sequence);
}

#include "arch/aarch64/sequence.h"

#include "arch/cache.h"

_Static_assert(FRAME_SIZE == EVENT_STACK_BIAS, "an event's stack pointer is its frame's");
_Static_assert(IN_RING(RING_POSITION) == 0, "stlr takes no offset");
_Static_assert((RING_MAX_SEGMENTS << RING_SEGMENT_SHIFT) == 1 << POSITION_BITS &&
                   RING_ORIGIN % (1 << POSITION_BITS) == 0,
               "the low bits of a position are its offset");

#define SLACK_BITS 8
_Static_assert(RING_SLACK == 1 << SLACK_BITS, "a position in the slack has zeros above these bits");

static struct point *point_of(const struct sequence *sequence)
{
    return &sequence->assembler->plan->points.items[sequence->point];
}

void sequence_call(struct sequence *sequence, const uint8_t *entry)
{
    size_t runtime = array_last(&sequence->assembler->plan->groups)->offset;
    emit(sequence->code, asm_adr(X30, 2 * (int64_t)WORD_SIZE));
    aim_branch(sequence->code, emit_forward(sequence->code, asm_b(0)),
               runtime + runtime_offset(entry));
}

/* The first slot is tried here, which is nearly always the thread's. */
static void find_ring(struct sequence *sequence)
{
    byte_array *code = sequence->code;
    emit(code, asm_mrs(X16, TPIDR_EL0));
    emit(code, asm_eor(X17, X16, X16, LSR, DIRECTORY_FOLD));
    emit(code, asm_ubfx(X17, X17, DIRECTORY_HASH_SHIFT, DIRECTORY_HASH_BITS));
    array_push(&sequence->assembler->plan->directories, (uint32_t)code->count);
    emit(code, asm_movz(X30, 0, 1));
    emit(code, asm_movk(X30, 0, 2));
    emit(code, asm_add(X30, X30, X17, LSL, DIRECTORY_SLOT_SHIFT));
    emit(code, asm_ldp(X17, X15, X30, 0, AT_OFFSET));
    emit(code, asm_eon(X17, X17, X16));
    size_t found = emit_forward(code, asm_cbz(X17));
    emit(code, asm_mov(X15, X30));
    sequence_call(sequence, runtime_find_ring);
    sequence->no_ring = emit_forward(code, asm_cbz(X15));
    land_branch(code, found);
}

struct sequence sequence_begin(struct assembler *assembler, link_addr original, unsigned kind,
                               uint32_t id)
{
    struct point *point = assembler_add_point(assembler, original, POINT_DISPLACED);
    point->logs = true;
    point->log.kind = (uint8_t)kind;
    point->log.id = id;
    struct sequence sequence = {assembler, &assembler->plan->stubs,
                                .point = assembler->plan->points.count - 1};
    emit(sequence.code, SEQUENCE_FIRST_WORD);
    emit(sequence.code, SEQUENCE_SECOND_WORD);
    find_ring(&sequence);
    return sequence;
}

void sequence_commit(struct sequence *sequence)
{
    struct point *point = point_of(sequence);
    point->log.committed_at = (uint16_t)(sequence->code->count - point->offset);
}

void sequence_end(struct sequence *sequence)
{
    land_branch(sequence->code, sequence->no_ring);
    emit(sequence->code, asm_ldp(X15, X30, SP, FRAME_X15_X30, AT_OFFSET));
    emit(sequence->code, SEQUENCE_LAST_WORD);
}

unsigned sequence_register(struct sequence *sequence, unsigned number, unsigned scratch)
{
    static const uint8_t SAVED[] = {X16, X17, X15, X30};
    if (number == SP) {
        emit(sequence->code, asm_add_constant(scratch, SP, FRAME_SIZE));
        return scratch;
    }
    for (unsigned slot = 0; slot < COUNT_OF(SAVED); slot++)
        if (SAVED[slot] == number) {
            emit(sequence->code, asm_ldr(WIDTH_64, scratch, SP, slot * sizeof(uint64_t)));
            return scratch;
        }
    return number;
}

static void load_register(struct sequence *sequence, unsigned number)
{
    if (sequence_register(sequence, number, X30) != X30)
        emit(sequence->code, asm_mov(X30, number));
}

void sequence_load_code_address(struct sequence *sequence, unsigned number)
{
    load_register(sequence, number);
    emit(sequence->code, WORD_XPACLRI);
}

void sequence_load_payload(struct sequence *sequence, const struct payload *payload, bool is_code)
{
    if (payload->slot) {
        uint32_t low_bits = assembler_load_page(sequence->assembler, X30, payload->slot);
        emit(sequence->code, asm_ldr(WIDTH_64, X30, X30, low_bits));
    } else if (payload->is_probed) {
        emit(sequence->code, asm_all_ones(X30));
    } else {
        (is_code ? sequence_load_code_address : load_register)(sequence, payload->number);
    }
}

void sequence_find_event(struct sequence *sequence, unsigned place)
{
    emit(sequence->code, asm_ldr(WIDTH_32, X17, X15, IN_RING(RING_POSITION)));
    emit(sequence->code, asm_ubfx(place, X17, 0, POSITION_BITS));
    emit(sequence->code, asm_add(place, X15, place, LSL, 0));
}

/* How far the stack pointer in an event is from the frame's. The events of a call have one that is
 * lower by RETURN_SLOT_BYTES, which no instruction of this machine does for them. */
static int32_t stack_offset(const struct assembler *assembler, enum event_kind kind)
{
    if (kind == EVENT_HOOK_ENTER)
        return assembler->in_call ? FRAME_SIZE : 0;
    if (kind == EVENT_LAND || kind == EVENT_SWITCH_OUT || kind == EVENT_SWITCH_IN)
        return 0;
    return assembler->calls_without_frame && kind != EVENT_CALL ? -RETURN_SLOT_BYTES / 2
                                                                : -RETURN_SLOT_BYTES;
}

void sequence_load_head(struct sequence *sequence, enum event_kind kind, uint32_t id)
{
    byte_array *code = sequence->code;
    uint32_t tag = event_tag(kind, id);
    tag = sequence->assembler->stamps ? event_tag(EVENT_STAMPED, tag) : tag;
    if (kind != EVENT_HOOK_EXIT)
        emit(code, asm_add_constant(X30, SP, stack_offset(sequence->assembler, kind)));
    emit(code, asm_lsl(X30, kind == EVENT_HOOK_EXIT ? X0 : X30, 32));
    emit(code, asm_movk(X30, tag, 0));
    if (tag >> 16)
        emit(code, asm_movk(X30, tag, 1));
}

void sequence_commit_event(struct sequence *sequence, uint32_t words)
{
    byte_array *code = sequence->code;
    if (sequence->assembler->timed || sequence->assembler->stamps) {
        emit(code, asm_mrs(X30, CNTVCT_EL0));
        emit(code, asm_lsl(X30, X30, ticks_shift()));
        emit(code, asm_str(WIDTH_64, X30, X16, event_word(words++)));
    }
    emit(code, asm_add_constant(X17, X17, (int32_t)(words * sizeof(uint64_t))));
    emit(code, asm_stlr_32(X17, X15));
    sequence_commit(sequence);
    emit(code, asm_ubfx(X17, X17, SLACK_BITS, RING_SEGMENT_SHIFT - SLACK_BITS));
    size_t has_room = emit_forward(code, asm_cbnz(X17));
    sequence_call(sequence, runtime_next_segment);
    land_branch(code, has_room);
}

/* Not every processor has the single instruction for this. */
void sequence_add_one(struct sequence *sequence, uint32_t field)
{
    byte_array *code = sequence->code;
    emit(code, asm_ldr(WIDTH_64, X16, X15, IN_RING(field)));
    size_t again = code->count;
    emit(code, asm_ldaxr(X17, X16));
    emit(code, asm_add_constant(X17, X17, 1));
    emit(code, asm_stlxr(X30, X17, X16));
    aim_branch(code, emit_forward(code, asm_cbnz(X30)), again);
}

#include "arch/x86_64/fetch.h"

#include "arch/cache.h"
#include "arch/ring.h"
#include "arch/x86_64/dwarf_registers.h"
#include "arch/x86_64/emit.h"
#include "arch/x86_64/log.h"

_Static_assert(EVENT_KIND_BITS == 4, "fetch_code.S puts the count of words just above the kind");
_Static_assert(RING_MAX_TEXT % 8 == 0, "fetch_code.S copies a string in whole words");
_Static_assert(RING_MAX_TEXT == VALUE_MAX_TEXT, "fetch_code.S cuts text where replay expects it");

#define EMIT_PART(code, name)                                                                      \
    do {                                                                                           \
        extern const uint8_t fetch_##name[], fetch_##name##_end[];                                 \
        array_append(code, fetch_##name, (size_t)(fetch_##name##_end - fetch_##name));             \
    } while (0)

/* As in fetch_code.S. */
#define SCRATCH at_stack(-8)

enum condition {
    IF_ZERO = 0x4,
    IF_NOT_SIGN = 0x9,
    IF_LESS = 0xc,
};

/* The ends of the jumps to a place that has yet to be emitted. */
typedef ARRAY(size_t) forward_jumps;

static void jump_forward(byte_array *code, int condition, forward_jumps *jumps)
{
    emit(code, asm_jump(condition, 0));
    array_push(jumps, code->count);
}

static void land(byte_array *code, const forward_jumps *jumps)
{
    array_each(end, jumps) {
        int32_t distance = (int32_t)(code->count - *end);
        memcpy(code->items + *end - sizeof distance, &distance, sizeof distance);
    }
}

static unsigned general_register(unsigned dwarf_number)
{
    static const uint8_t FIRST_EIGHT[] = {REGISTER_RAX, REGISTER_RDX, REGISTER_RCX, 3 /* rbx */,
                                          REGISTER_RSI, REGISTER_RDI, REGISTER_RBP, REGISTER_RSP};
    return dwarf_number < COUNT_OF(FIRST_EIGHT) ? FIRST_EIGHT[dwarf_number] : dwarf_number;
}

/* Loads what the program has in a general register, with all slots saved. */
static void load_register(byte_array *code, unsigned dwarf_number)
{
    unsigned from = general_register(dwarf_number);
    int slot = from == REGISTER_RCX   ? LOG_SLOT_RCX
               : from == REGISTER_RAX ? LOG_SLOT_RAX
               : from == REGISTER_RDX ? LOG_SLOT_RDX
                                      : -1;
    emit(code, slot >= 0              ? asm_load(QWORD, REGISTER_RAX, at_stack(slot * 8))
               : from == REGISTER_RSP ? asm_lea(QWORD, REGISTER_RAX, at_stack(EVENT_STACK_BIAS))
                                      : asm_move_any(REGISTER_RAX, from));
}

/* Goes on only if `size` bytes can be read at rax + `offset`, which it leaves in rax. */
static void check(byte_array *code, int32_t offset, uint32_t size, forward_jumps *failures)
{
    if (offset)
        emit(code, asm_lea(QWORD, REGISTER_RAX, at_register(REGISTER_RAX, offset)));
    EMIT_PART(code, check);
    emit(code, asm_compare_constant(REGISTER_RDX, size));
    jump_forward(code, IF_LESS, failures);
}

static void load_operand(byte_array *code, struct operand operand, forward_jumps *failures)
{
    load_register(code, operand.base);
    for (unsigned i = 0; i < operand.load_count; i++) {
        check(code, operand.offsets[i], sizeof(uint64_t), failures);
        emit(code, asm_load(QWORD, REGISTER_RAX, at_register(REGISTER_RAX, 0)));
    }
}

static void load_position(byte_array *code)
{
    emit(code, asm_load(DWORD, REGISTER_RCX, at_gs(REGISTER_NONE, RING_POSITION)));
}

static struct memory_operand payload_word(uint32_t index)
{
    return at_gs(REGISTER_RCX, (int32_t)(8 + 8 * index));
}

static void store_head(byte_array *code, uint32_t id)
{
    emit(code, asm_prefetchw(at_gs(REGISTER_RCX, CACHE_LOOKAHEAD)));
    emit(code, asm_store_constant(at_gs(REGISTER_RCX, 0), event_tag(EVENT_VALUE, id)));
    emit(code, asm_store(DWORD, at_gs(REGISTER_RCX, 4), REGISTER_RSP));
}

static void emit_registers(byte_array *code, const struct fetch *fetch, uint32_t id)
{
    load_position(code);
    store_head(code, id + fetch->word_count);
    for (uint32_t i = 0; i < fetch->word_count; i++) {
        struct register_word source = fetch->registers[i];
        if (source.dwarf_number == DWARF_ST0) {
            EMIT_PART(code, save_x87);
            emit(code, asm_load(QWORD, REGISTER_RAX, at_register(REGISTER_RAX, 8 * source.word)));
            emit(code, asm_store(QWORD, payload_word(i), REGISTER_RAX));
        } else if (source.dwarf_number >= DWARF_XMM0) {
            emit(code, asm_store_vector_half(payload_word(i), source.dwarf_number - DWARF_XMM0,
                                             source.word));
        } else if (fetch_needs_all_slots(fetch)) {
            load_register(code, source.dwarf_number);
            emit(code, asm_store(QWORD, payload_word(i), REGISTER_RAX));
        } else {
            emit(code, asm_store_any(payload_word(i), general_register(source.dwarf_number)));
        }
    }
    emit(code, asm_lea(DWORD, REGISTER_RCX,
                       at_register(REGISTER_RCX, payload_word(fetch->word_count).offset)));
}

/* Text of no length may have any address. */
static void copy_counted_text(byte_array *code, const struct fetch *fetch, forward_jumps *failures)
{
    AUTO_ARRAY forward_jumps when_empty = {0};
    load_operand(code, fetch->length, failures);
    emit(code, asm_store(QWORD, SCRATCH, REGISTER_RAX));
    emit(code, asm_compare_constant(REGISTER_RAX, 0));
    jump_forward(code, IF_ZERO, &when_empty);
    load_operand(code, fetch->at, failures);
    check(code, 0, 1, failures);
    land(code, &when_empty);
    EMIT_PART(code, copy_counted);
}

/* Writes the payload, and leaves the count of its words in edx. */
static void copy_payload(byte_array *code, const struct fetch *fetch, forward_jumps *failures)
{
    if (fetch->kind == FETCH_COUNTED_TEXT) {
        copy_counted_text(code, fetch, failures);
        EMIT_PART(code, end_text);
        return;
    }
    load_operand(code, fetch->at, failures);
    if (fetch->kind == FETCH_STRING) {
        check(code, 0, 1, failures);
        EMIT_PART(code, copy_string);
        EMIT_PART(code, end_text);
    } else if (fetch->kind == FETCH_OPERAND) {
        load_position(code);
        emit(code, asm_store(QWORD, payload_word(0), REGISTER_RAX));
        emit(code, asm_load_constant(REGISTER_RDX, 1));
    } else {
        check(code, fetch->displacement, 8 * fetch->word_count, failures);
        load_position(code);
        for (uint32_t i = 0; i < fetch->word_count; i++) {
            emit(code, asm_load(QWORD, REGISTER_RDX, at_register(REGISTER_RAX, (int32_t)(8 * i))));
            emit(code, asm_store(QWORD, payload_word(i), REGISTER_RDX));
        }
        emit(code, asm_load_constant(REGISTER_RDX, fetch->word_count));
    }
}

/* Asks about the address in rax. The runtime waits for the answer, and comes back to `start`. */
static void ask(byte_array *code, uint32_t request_id, size_t start)
{
    emit(code, asm_store(QWORD, at_gs(REGISTER_NONE, RING_ASKED_ABOUT), REGISTER_RAX));
    emit(code, asm_store_constant(at_gs(REGISTER_NONE, RING_REQUEST), request_id + 1));
    size_t end = code->count + LOG_SLOW_PATH_SIZE;
    emit(code, asm_lea(QWORD, REGISTER_RCX,
                       at_register(REGISTER_RIP, (int32_t)(start - (end - JUMP_SIZE)))));
    emit(code, asm_jump(ALWAYS, -(int32_t)end));
}

/* Leaves the count of the payload's words in edx, which is 0 if it cannot be read. */
static void try_payload(byte_array *code, const struct fetch *fetch)
{
    AUTO_ARRAY forward_jumps failures = {0};
    AUTO_ARRAY forward_jumps unreadable = {0};
    AUTO_ARRAY forward_jumps done = {0};
    size_t start = code->count;
    EMIT_PART(code, begin);
    jump_forward(code, IF_ZERO, &unreadable);
    copy_payload(code, fetch, &failures);
    jump_forward(code, ALWAYS, &done);

    land(code, &failures);
    emit(code, asm_compare_constant(REGISTER_RDX, 0));
    jump_forward(code, IF_NOT_SIGN, &unreadable);
    ask(code, fetch->request_id, start);

    land(code, &unreadable);
    emit(code, asm_load_constant(REGISTER_RDX, 0));
    land(code, &done);
}

bool fetch_needs_all_slots(const struct fetch *fetch)
{
    bool needs = fetch->kind != FETCH_REGISTERS;
    for (uint32_t i = 0; i < fetch->word_count && !needs; i++)
        needs = fetch->registers[i].dwarf_number == DWARF_RCX ||
                fetch->registers[i].dwarf_number == DWARF_ST0;
    return needs;
}

void fetch_emit(byte_array *stubs, const struct fetch *fetch, uint32_t id)
{
    if (fetch->kind == FETCH_REGISTERS) {
        emit_registers(stubs, fetch, id);
        return;
    }
    if (fetch->kind == FETCH_NOTE_CHANGE) {
        EMIT_PART(stubs, note_change);
        emit(stubs, asm_load_constant(REGISTER_RDX, 0));
    } else {
        try_payload(stubs, fetch);
    }
    load_position(stubs);
    store_head(stubs, id);
    EMIT_PART(stubs, end);
}

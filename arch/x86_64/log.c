#include "arch/x86_64/log.h"

#include "arch/cache.h"
#include "arch/ring.h"
#include "arch/x86_64/opcodes.h"

extern const uint8_t runtime_start[], runtime_pushed[], runtime_popping[], runtime_end[];

enum reg {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI
};

/* Beside those of opcodes.h. */
enum {
    OP_STORE = 0x89,
    OP_LOAD = 0x8b,
    OP_LEA = 0x8d,
    OP_POP = 0x8f,
    OP_STORE_CONSTANT = 0xc7,
    OP_JRCXZ = 0xe3,
};

enum width {
    DWORD,
    QWORD
};

#define PREFIX_GS 0x65
#define PREFIX_REX_W 0x48
#define TURN_JUMP_AT (LOG_TURN_SIZE - JUMP_SIZE)
#define SMALL_FRAME (8 * LOG_SLOT_COUNT)

static const enum reg SLOT_REGISTERS[] = {RCX, RAX, RDX};

/* One sequence being emitted. The same code that emits it also answers what state it has at
 * `asked`, so the two cannot disagree. */
struct sequence {
    uint8_t code[LOG_MAX_SIZE];
    size_t size;
    struct log_state state;
    size_t asked;
    struct log_state answer;
    struct log_marks marks;
    size_t tag; /* Where the event's tag is. */
};

static void put(struct sequence *out, const void *bytes, size_t size)
{
    memcpy(out->code + out->size, bytes, size);
    out->size += size;
}

#define PUT(out, ...)                                                                              \
    put(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Call after the instruction that changed out->state. */
static void state_changed(struct sequence *out)
{
    if (out->size <= out->asked)
        out->answer = out->state;
}

static void put_opcode(struct sequence *out, enum width width, uint8_t opcode)
{
    if (width == QWORD)
        PUT(out, PREFIX_REX_W);
    PUT(out, opcode);
}

/* opcode reg, [rsp + offset] */
static void on_stack(struct sequence *out, enum width width, uint8_t opcode, unsigned reg,
                     int32_t offset)
{
    put_opcode(out, width, opcode);
    unsigned size = offset == 0 ? 0 : offset == (int8_t)offset ? 1 : 4;
    PUT(out, (size == 4 ? 2 : size) << 6 | reg << 3 | RSP, 0x24);
    put(out, &offset, size);
}

/* opcode reg, gs:[field] */
static void on_header(struct sequence *out, enum width width, uint8_t opcode, unsigned reg,
                      int32_t field)
{
    PUT(out, PREFIX_GS);
    put_opcode(out, width, opcode);
    PUT(out, reg << 3 | RSP, 0x25);
    put(out, &field, sizeof field);
}

/* opcode reg, gs:[rcx + offset] */
static void on_event(struct sequence *out, enum width width, uint8_t opcode, unsigned reg,
                     uint32_t offset)
{
    PUT(out, PREFIX_GS);
    put_opcode(out, width, opcode);
    PUT(out, (offset ? 1 << 6 : 0) | reg << 3 | RCX);
    put(out, &offset, offset ? 1 : 0);
}

/* prefetchw gs:[rcx + CACHE_LOOKAHEAD] */
static void prefetch_for_writing(struct sequence *out)
{
    uint32_t offset = CACHE_LOOKAHEAD;
    PUT(out, PREFIX_GS, 0x0f, 0x0d, 0x89);
    put(out, &offset, sizeof offset);
}

static void move_stack(struct sequence *out, uint8_t frame)
{
    on_stack(out, QWORD, OP_LEA, RSP, out->state.frame - frame);
    out->state.frame = frame;
    state_changed(out);
}

static void mark_saved(struct sequence *out, enum log_slot slot, bool saved)
{
    out->state.saved = (out->state.saved & ~(1U << slot)) | (unsigned)saved << slot;
    state_changed(out);
}

static void mark_pushed(struct sequence *out, uint8_t bytes)
{
    out->state.pushed = bytes;
    state_changed(out);
}

static void move_slots(struct sequence *out, unsigned count, uint8_t direction)
{
    for (unsigned slot = 0; slot < count; slot++) {
        on_stack(out, QWORD, direction, SLOT_REGISTERS[slot], (int32_t)slot * 8);
        mark_saved(out, slot, direction == OP_STORE);
    }
}

static void pop_into_event(struct sequence *out, uint32_t offset)
{
    on_event(out, DWORD, OP_POP, 0, offset);
    mark_pushed(out, 0);
}

static void store_return_address(struct sequence *out, uint32_t offset)
{
    on_stack(out, DWORD, OPCODE_GROUP_5, GROUP_5_PUSH, out->state.frame);
    mark_pushed(out, 8);
    pop_into_event(out, offset);
}

static void store_payload(struct sequence *out, enum event_kind kind)
{
    uint32_t at = event_is_ordered(kind) ? 16 : 8;
    switch (kind) {
    case EVENT_ENTER:
        store_return_address(out, at);
        break;
    case EVENT_LAND:
    case EVENT_SWITCH_OUT:
    case EVENT_SWITCH_IN:
        on_event(out, QWORD, OP_STORE, RSP, at);
        break;
    case EVENT_ARGUMENTS:
    case EVENT_ORDERED_ARGUMENTS:
        store_return_address(out, at);
        on_event(out, QWORD, OP_STORE, RDI, at + 8);
        on_event(out, QWORD, OP_STORE, RSI, at + 16);
        on_event(out, QWORD, OP_STORE, RDX, at + 24);
        break;
    case EVENT_HOOK_ENTER:
        on_event(out, QWORD, OP_STORE, RDI, at);
        on_event(out, QWORD, OP_STORE, RSI, at + 8);
        break;
    case EVENT_RESULT:
        on_event(out, QWORD, OP_STORE, RAX, at);
        on_event(out, QWORD, OP_STORE, RDI, at + 8);
        break;
    default:
        break;
    }
}

/* xadd changes the flags. Keeping them through ax costs a tenth of what popf does. */
static void store_sequence_number(struct sequence *out)
{
    PUT(out, 0x0f, 0x90, 0xc0); /* seto al */
    PUT(out, 0x9f);             /* lahf */
    on_stack(out, DWORD, OP_STORE, RAX, 8 * LOG_SLOT_FLAGS);
    mark_saved(out, LOG_SLOT_FLAGS, true);
    on_header(out, QWORD, OP_LOAD, RDX, RING_SEQUENCE);
    PUT(out, 0xb8, 1, 0, 0, 0);             /* mov eax, 1 */
    PUT(out, 0xf0, 0x48, 0x0f, 0xc1, 0x02); /* lock xadd [rdx], rax */
    on_event(out, QWORD, OP_STORE, RAX, 8);
    on_stack(out, DWORD, OP_LOAD, RAX, 8 * LOG_SLOT_FLAGS);
    PUT(out, 0x04, 0x7f); /* add al, 127: overflows if al is 1 */
    PUT(out, 0x9e);       /* sahf */
    mark_saved(out, LOG_SLOT_FLAGS, false);
}

static void store_ticks(struct sequence *out, uint32_t offset)
{
    PUT(out, 0x0f, 0x31); /* rdtsc */
    on_event(out, DWORD, OP_STORE, RAX, offset);
    on_event(out, DWORD, OP_STORE, RDX, offset + 4);
}

static void mark_committed(struct sequence *out)
{
    out->state.committed = true;
    state_changed(out);
}

static void append_event(struct sequence *out, struct log_shape shape, uint32_t id,
                         const uint8_t *push)
{
    bool pushes = shape.kind == EVENT_TAIL || shape.kind == EVENT_VALUE;
    if (pushes) {
        out->marks.push = out->size;
        put(out, push, shape.push_size);
        mark_pushed(out, 8);
    }
    on_header(out, DWORD, OP_LOAD, RCX, RING_POSITION);
    if (pushes)
        pop_into_event(out, 8);

    if (shape.kind != EVENT_EXIT && shape.kind != EVENT_HOOK_EXIT)
        prefetch_for_writing(out);

    uint32_t tag = event_tag(shape.kind, id);
    on_event(out, DWORD, OP_STORE_CONSTANT, 0, 0);
    out->tag = out->size;
    put(out, &tag, sizeof tag);
    on_event(out, DWORD, OP_STORE, shape.kind == EVENT_HOOK_EXIT ? RDI : RSP, 4);
    store_payload(out, shape.kind);
    if (event_is_ordered(shape.kind))
        store_sequence_number(out);
    uint32_t size = 8 * event_words(shape.kind);
    if (shape.timed) {
        store_ticks(out, size);
        size += 8;
    }

    PUT(out, OP_LEA, 0x49, size); /* lea ecx, [rcx + size] */
    on_header(out, DWORD, OP_STORE, RCX, RING_POSITION);
    mark_committed(out);
    PUT(out, 0x0f, 0xb6, 0xcd); /* movzx ecx, ch: zero in a segment's slack */
    PUT(out, OP_JRCXZ, 0);
}

static void post_request(struct sequence *out, uint32_t id)
{
    uint32_t request = id + 1;
    on_header(out, DWORD, OP_STORE_CONSTANT, 0, RING_REQUEST);
    put(out, &request, sizeof request);
    mark_committed(out);
    PUT(out, OPCODE_SHORT_JUMP, 0);
}

/* The stack pointer moves before anything is spilled, so that a signal which arrives after the
 * launcher has died cannot overwrite the spills. */
static void build(struct sequence *out, struct log_shape shape, uint32_t id, const uint8_t *push)
{
    static const uint8_t any_push[16];
    unsigned slots = shape.timed || event_is_ordered(shape.kind) ? COUNT_OF(SLOT_REGISTERS) : 1;
    if (shape.in_call)
        slots = 0;
    else
        move_stack(out, shape.small_stack ? SMALL_FRAME : EVENT_STACK_BIAS);
    move_slots(out, slots, OP_STORE);
    if (shape.kind == EVENT_REQUEST)
        post_request(out, id);
    else
        append_event(out, shape, id, push ? push : any_push);
    out->marks.turn = out->size;
    move_slots(out, slots, OP_LOAD);
    if (out->state.frame)
        move_stack(out, 0);
}

struct log_marks log_emit(byte_array *stubs, struct log_shape shape, uint32_t id,
                          const uint8_t *push)
{
    struct sequence out = {0};
    build(&out, shape, id, push);
    struct log_marks marks = {stubs->count + out.marks.push, stubs->count + out.marks.turn};
    array_append(stubs, out.code, out.size);
    return marks;
}

struct log_state log_state_at(struct log_shape shape, size_t offset)
{
    struct sequence out = {.asked = offset};
    build(&out, shape, 0, NULL);
    return out.answer;
}

uint32_t log_id_of(struct log_shape shape, const uint8_t *code)
{
    struct sequence out = {0};
    build(&out, shape, 0, NULL);
    uint32_t tag;
    memcpy(&tag, code + out.tag, sizeof tag);
    return event_id_of(tag);
}

void log_emit_turn(byte_array *stubs, size_t turn)
{
    size_t start = stubs->count;
    stubs->items[turn - 1] = (uint8_t)(start - turn);

    int32_t back = (int32_t)(turn - (start + TURN_JUMP_AT));
    int32_t to_runtime = -(int32_t)(start + LOG_TURN_SIZE);
    struct sequence out = {0};
    PUT(&out, PREFIX_REX_W, OP_LEA, RCX << 3 | MODRM_RIP_RELATIVE);
    put(&out, &back, sizeof back);
    PUT(&out, OPCODE_JUMP);
    put(&out, &to_runtime, sizeof to_runtime);
    array_append(stubs, out.code, out.size);
}

size_t log_turn_returns_to(const uint8_t *stubs, size_t turn)
{
    int32_t back;
    memcpy(&back, stubs + turn + TURN_JUMP_AT - sizeof back, sizeof back);
    return turn + TURN_JUMP_AT + (size_t)back;
}

size_t log_runtime_size(void)
{
    return (size_t)(runtime_end - runtime_start);
}

void log_emit_runtime(byte_array *stubs)
{
    array_append(stubs, runtime_start, log_runtime_size());
}

unsigned log_runtime_depth(size_t offset)
{
    if (offset < (size_t)(runtime_pushed - runtime_start))
        return (unsigned)offset;
    size_t popping = (size_t)(runtime_popping - runtime_start);
    return RUNTIME_SLOT_COUNT - (offset > popping ? (unsigned)(offset - popping) : 0);
}

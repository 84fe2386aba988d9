#include "arch/x86_64/log.h"

#include "arch/cache.h"
#include "arch/ring.h"
#include "arch/x86_64/count.h"
#include "arch/x86_64/fetch.h"

extern const uint8_t runtime_start[], runtime_pushed[], runtime_popping[], runtime_end[];

/* A part of the event, whose position is in rcx. */
ENCODER struct memory_operand in_event(uint32_t offset)
{
    return at_gs(REGISTER_RCX, (int32_t)offset);
}

static void pop_into_event(struct sequence *out, uint32_t offset)
{
    emit(out->code, asm_pop(in_event(offset)));
    mark_pushed(out, 0);
}

static void store_return_address(struct sequence *out, uint32_t offset)
{
    emit(out->code, asm_push(at_stack(out->state.frame)));
    mark_pushed(out, 8);
    pop_into_event(out, offset);
}

static void store_payload(struct sequence *out, enum event_kind kind, uint32_t id)
{
    uint32_t at = event_is_ordered(kind) ? 16 : 8;
    switch (kind) {
    case EVENT_ENTER:
        store_return_address(out, at);
        break;
    case EVENT_LAND:
    case EVENT_SWITCH_OUT:
    case EVENT_SWITCH_IN:
        emit(out->code, asm_store(QWORD, in_event(at), REGISTER_RSP));
        break;
    case EVENT_ARGUMENTS:
    case EVENT_ORDERED_ARGUMENTS:
        store_return_address(out, at);
        emit(out->code, asm_store(QWORD, in_event(at + 8), REGISTER_RDI));
        emit(out->code, asm_store(QWORD, in_event(at + 16), REGISTER_RSI));
        emit(out->code, asm_store(QWORD, in_event(at + 24), REGISTER_RDX));
        break;
    case EVENT_HOOK_ENTER:
        emit(out->code, asm_store(QWORD, in_event(at), REGISTER_RDI));
        emit(out->code, asm_store(QWORD, in_event(at + 8), REGISTER_RSI));
        break;
    case EVENT_RESULT:
        /* Both have one length, so the shape need not tell them apart. */
        emit(out->code, asm_store(QWORD, in_event(at),
                                  id == RESULT_IS_ARGUMENT ? REGISTER_RDI : REGISTER_RAX));
        store_return_address(out, at + 8);
        break;
    default:
        break;
    }
}

static void store_sequence_number(struct sequence *out)
{
    save_flags(out);
    emit(out->code, asm_load(QWORD, REGISTER_RDX, in_header(RING_SEQUENCE)));
    emit(out->code, asm_load_constant(REGISTER_RAX, 1));
    emit(out->code, asm_lock_xadd(at_register(REGISTER_RDX, 0), REGISTER_RAX));
    emit(out->code, asm_store(QWORD, in_event(8), REGISTER_RAX));
    restore_flags(out);
}

static void store_ticks(struct sequence *out, uint32_t offset)
{
    emit(out->code, asm_rdtsc());
    emit(out->code, asm_store(DWORD, in_event(offset), REGISTER_RAX));
    emit(out->code, asm_store(DWORD, in_event(offset + 4), REGISTER_RDX));
}

/* Ends the event, of which `size` bytes are written from the position in rcx. */
static void commit(struct sequence *out, struct log_shape shape, uint32_t size)
{
    if (shape.timed) {
        store_ticks(out, size);
        size += 8;
    }

    if (size)
        emit(out->code, asm_lea(DWORD, REGISTER_RCX, at_register(REGISTER_RCX, (int32_t)size)));
    emit(out->code, asm_store(DWORD, in_header(RING_POSITION), REGISTER_RCX));
    mark_committed(out);
    emit(out->code, asm_movzx_ecx_ch()); /* Zero in a segment's slack. */
    emit(out->code, asm_jrcxz(0));
}

static void append_fetch(struct sequence *out, struct log_shape shape, uint32_t id)
{
    if (shape.saves_all)
        save_flags(out);
    size_t start = out->code->count;
    if (out->fetch)
        fetch_emit(out->code, out->fetch, id);
    else
        emit_breakpoints(out->code, shape.fetch_size);
    out->fetch_size = out->code->count - start;
    if (shape.saves_all)
        restore_flags(out);
    commit(out, shape, 0);
}

static void append_event(struct sequence *out, struct log_shape shape, uint32_t id,
                         const uint8_t *push)
{
    bool pushes = shape.kind == EVENT_TAIL || shape.kind == EVENT_VALUE;
    if (pushes) {
        out->marks.push = out->code->count;
        array_append(out->code, push, shape.push_size);
        mark_pushed(out, 8);
    }
    emit(out->code, asm_load(DWORD, REGISTER_RCX, in_header(RING_POSITION)));
    if (pushes)
        pop_into_event(out, 8);

    if (shape.kind != EVENT_EXIT && shape.kind != EVENT_HOOK_EXIT)
        emit(out->code, asm_prefetchw(in_event(CACHE_LOOKAHEAD)));

    uint32_t tag = event_tag(shape.kind, id);
    emit(out->code,
         asm_store_constant(in_event(0), shape.stamped ? event_tag(EVENT_STAMPED, tag) : tag));
    out->tag = out->code->count - sizeof(uint32_t);
    emit(out->code, asm_store(DWORD, in_event(4),
                              shape.kind == EVENT_HOOK_EXIT ? REGISTER_RDI : REGISTER_RSP));
    store_payload(out, shape.kind, id);
    if (event_is_ordered(shape.kind))
        store_sequence_number(out);
    commit(out, shape, 8 * event_words(shape.kind));
}

static void post_request(struct sequence *out, uint32_t id)
{
    emit(out->code, asm_store_constant(in_header(RING_REQUEST), id + 1));
    mark_committed(out);
    emit(out->code, asm_short_jump(ALWAYS, 0));
}

static void build(struct sequence *out, struct log_shape shape, uint32_t id,
                  const struct encoded *push)
{
    static const uint8_t any_push[16];
    if (count_is_kind(shape.kind)) {
        count_build(out, shape, push);
        return;
    }
    shape.lean &= shape.kind == EVENT_CALL;
    unsigned slots = shape.timed || shape.saves_all || event_is_ordered(shape.kind)
                         ? COUNT_OF(SLOT_REGISTERS)
                         : 1;
    if (shape.lean || !shape.in_call)
        open_frame(out, shape, slots);
    if (shape.kind == EVENT_REQUEST)
        post_request(out, id);
    else if (out->fetch || shape.fetch_size)
        append_fetch(out, shape, id);
    else
        append_event(out, shape, id, push ? push->bytes : any_push);
    out->marks.slow_branch = out->code->count;
    if (out->state.frame)
        close_frame(out, shape, slots);
}

struct log_marks log_emit(byte_array *stubs, struct log_shape shape, uint32_t id,
                          const struct encoded *push)
{
    struct sequence out = {.code = stubs};
    build(&out, shape, id, push);
    return out.marks;
}

struct log_marks log_emit_fetch(byte_array *stubs, struct log_shape *shape, uint32_t id,
                                const struct fetch *fetch)
{
    struct sequence out = {.code = stubs, .fetch = fetch};
    shape->kind = EVENT_VALUE;
    shape->saves_all = fetch_needs_all_slots(fetch);
    build(&out, *shape, id, NULL);
    shape->fetch_size = (uint16_t)out.fetch_size;
    return out.marks;
}

struct log_state log_state_at(struct log_shape shape, size_t offset)
{
    AUTO_ARRAY byte_array scratch = {0};
    struct sequence out = {.code = &scratch, .asked = offset};
    build(&out, shape, 0, NULL);
    return out.answer;
}

uint32_t log_id_of(struct log_shape shape, const uint8_t *code)
{
    AUTO_ARRAY byte_array scratch = {0};
    struct sequence out = {.code = &scratch};
    build(&out, shape, 0, NULL);
    uint32_t tag;
    memcpy(&tag, code + out.tag, sizeof tag);
    return event_id_of(tag);
}

/* A runtime takes the way back in rcx. */
void log_emit_slow_path(byte_array *stubs, size_t runtime, size_t back)
{
    size_t end = stubs->count + LOG_SLOW_PATH_SIZE;
    emit(stubs, asm_lea(QWORD, REGISTER_RCX,
                        at_register(REGISTER_RIP, (int32_t)(back - (end - JUMP_SIZE)))));
    emit(stubs, asm_jump(ALWAYS, (int32_t)(runtime - end)));
}

size_t log_slow_path_returns_to(const uint8_t *stubs, size_t start)
{
    size_t jump = start + LOG_SLOW_PATH_SIZE - JUMP_SIZE;
    int32_t back;
    memcpy(&back, stubs + jump - sizeof back, sizeof back);
    return jump + (size_t)back;
}

size_t log_runtime_size(void)
{
    return (size_t)(runtime_end - runtime_start) + count_runtime_size();
}

void log_emit_runtime(byte_array *stubs)
{
    array_append(stubs, runtime_start, (size_t)(runtime_end - runtime_start));
    count_emit_runtime(stubs);
}

unsigned log_runtime_depth(size_t offset)
{
    if (offset < (size_t)(runtime_pushed - runtime_start))
        return (unsigned)offset;
    size_t popping = (size_t)(runtime_popping - runtime_start);
    return RUNTIME_SLOT_COUNT - (offset > popping ? (unsigned)(offset - popping) : 0);
}

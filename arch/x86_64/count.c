#include "arch/x86_64/count.h"

#include "arch/x86_64/count_runtime.h"

extern const uint8_t count_runtime_start[], count_runtime_jump[], count_runtime_jump_counted[],
    count_runtime_jump_missed[], count_runtime_general[], count_runtime_saved[],
    count_runtime_walk[], count_runtime_lost[], count_runtime_counted[], count_runtime_leave[],
    count_runtime_end[];

_Static_assert(COUNT_FRAME_SIZE == EVENT_STACK_BIAS, "a jump's note has an event's stack pointer");
_Static_assert(COUNT_WAY_BACK == LOG_SLOT_RDX * sizeof(uint64_t), "entry probes do not save rdx");

#define CONDITION_ZERO (CONDITION_NOT_ZERO ^ 1)

/* With an endbr64, a prefix, and the index that mold's entries load first. */
#define MAX_BYTES_BEFORE_SLOT_JUMP 11

/* A field of the arc table's entry whose place is in rcx. */
ENCODER struct memory_operand in_entry(int32_t field)
{
    return at_gs(REGISTER_RCX, RING_ORIGIN + field);
}

ENCODER struct memory_operand any_counter(void)
{
    return in_header(counter_offset(0));
}

/* Each of these returns where its instruction ends. */
static size_t put(struct sequence *out, struct encoded instruction)
{
    emit(out->code, instruction);
    return out->code->count;
}

static size_t load_address(struct sequence *out, unsigned to)
{
    return put(out, asm_lea(QWORD, to, at_register(REGISTER_RIP, 0)));
}

static void add_to_counter(struct sequence *out, struct log_shape shape, struct count_marks *marks)
{
    if (shape.in_call) {
        marks->counter[0] = put(out, asm_inc(any_counter()));
        mark_committed(out);
        return;
    }
    open_frame(out, shape, 1);
    marks->counter[0] = put(out, asm_load(QWORD, REGISTER_RCX, any_counter()));
    put(out, asm_lea(QWORD, REGISTER_RCX, at_register(REGISTER_RCX, 1)));
    marks->counter[1] = put(out, asm_store(QWORD, any_counter(), REGISTER_RCX));
    mark_committed(out);
    close_frame(out, shape, 1);
}

/* The callee is in rax. */
static void go_to_runtime(struct sequence *out)
{
    log_emit_slow_path(out->code, count_runtime_offset(), out->code->count + LOG_SLOW_PATH_SIZE);
}

/* The first try is made here. It finds nearly all calls from probed code that is no tail jump, and
 * then takes no branch. Each miss leads to the slow path, with the callee in rax. */
static void count_in_table(struct sequence *out, struct count_marks *marks)
{
    marks->function[0] = load_address(out, REGISTER_RCX);
    put(out, asm_load(QWORD, REGISTER_RAX, at_stack(COUNT_FRAME_SIZE)));
    put(out, asm_lea_scaled(REGISTER_RCX, REGISTER_RCX, REGISTER_RAX));
    put(out, asm_imul(REGISTER_RCX, ARC_HASH_FACTOR));
    put(out, asm_shr(REGISTER_RCX, ARC_HASH_SHIFT));
    put(out, asm_and(REGISTER_RCX, in_header(COUNTER_TABLE_MASK)));
    put(out, asm_cmp(REGISTER_RAX, in_entry(ARC_SITE)));
    marks->function[1] = load_address(out, REGISTER_RAX);
    marks->misses[0] = put(out, asm_short_jump(CONDITION_NOT_ZERO, 0));
    put(out, asm_cmp(REGISTER_RAX, in_entry(ARC_CALLEE)));
    marks->misses[1] = put(out, asm_short_jump(CONDITION_NOT_ZERO, 0));
    put(out, asm_cmp(REGISTER_RSP, in_header(COUNTER_JUMP_STACK)));
    marks->misses[2] = put(out, asm_short_jump(CONDITION_ZERO, 0));
    marks->counted = put(out, asm_inc(in_entry(ARC_CALLS)));
}

static void count_arrival(struct sequence *out, struct log_shape shape, struct count_marks *marks)
{
    const unsigned slots = LOG_SLOT_RAX + 1;
    open_frame(out, shape, slots);
    if (!shape.in_call)
        save_flags(out);
    if (shape.kind == COUNT_ENTRY) {
        count_in_table(out, marks);
    } else {
        put(out, asm_lea(QWORD, REGISTER_RAX, at_register(REGISTER_RDI, 0)));
        put(out, asm_bts(REGISTER_RAX, ARC_HOOKED_BIT));
        go_to_runtime(out);
    }
    mark_committed(out);
    if (!shape.in_call)
        restore_flags(out);
    close_frame(out, shape, slots);
}

/* For a jump to a PLT entry, `push` reads its slot, but the note names the entry. */
static void note_jump(struct sequence *out, struct log_shape shape, const struct encoded *push,
                      struct count_marks *marks)
{
    static const struct encoded any_push;
    open_frame(out, shape, 1);
    size_t to_unprobed = 0;
    if (shape.push_size) {
        array_append(out->code, (push ?: &any_push)->bytes, shape.push_size);
        marks->push = out->code->count;
        mark_pushed(out, 8);
        put(out, asm_pop(in_header(COUNTER_JUMP_TARGET)));
        mark_pushed(out, 0);
        put(out, asm_load_byte(REGISTER_RCX, in_header(COUNTER_JUMP_TARGET + REGION_BYTE)));
        put(out, asm_load_byte(REGISTER_RCX, at_gs(REGISTER_RCX, COUNTER_PROBED)));
        to_unprobed = put(out, asm_jrcxz(0));
    }
    put(out, asm_store(QWORD, in_header(COUNTER_JUMP_STACK), REGISTER_RSP));
    if (shape.kind == COUNT_NOTE_JUMP) {
        marks->function[0] = load_address(out, REGISTER_RCX);
        put(out, asm_store(QWORD, in_header(COUNTER_JUMP_TARGET), REGISTER_RCX));
    }
    marks->jump_end = load_address(out, REGISTER_RCX);
    put(out, asm_store(QWORD, in_header(COUNTER_JUMP_END), REGISTER_RCX));
    if (to_unprobed)
        land_short_branch(out->code, to_unprobed);
    mark_committed(out);
    close_frame(out, shape, 1);
}

struct count_marks count_build(struct sequence *out, struct log_shape shape,
                               const struct encoded *push)
{
    struct count_marks marks = {0};
    if (shape.kind == COUNT_CALL || shape.kind == COUNT_IN_PLACE)
        add_to_counter(out, shape, &marks);
    else if (shape.kind == COUNT_ENTRY || shape.kind == COUNT_HOOK)
        count_arrival(out, shape, &marks);
    else
        note_jump(out, shape, push, &marks);
    return marks;
}

uint32_t count_counter_of(struct log_shape shape, const uint8_t *code)
{
    AUTO_ARRAY byte_array scratch = {0};
    size_t end = count_build(&(struct sequence){.code = &scratch}, shape, NULL).counter[0];
    int32_t offset;
    memcpy(&offset, code + end - sizeof offset, sizeof offset);
    return ((uint32_t)counter_offset(0) - (uint32_t)offset) / sizeof(uint64_t);
}

static size_t offset_of(const uint8_t *label)
{
    return (size_t)(label - count_runtime_start);
}

static bool is_between(size_t offset, const uint8_t *start, const uint8_t *end)
{
    return offset >= offset_of(start) && offset < offset_of(end);
}

size_t count_runtime_size(void)
{
    return offset_of(count_runtime_end);
}

size_t count_runtime_offset(void)
{
    return log_runtime_size() - count_runtime_size();
}

void count_emit_runtime(byte_array *stubs)
{
    array_append(stubs, count_runtime_start, count_runtime_size());
}

bool count_leave_runtime(struct user_regs_struct *machine, size_t offset, memory_reader *read,
                         void *context, bool *counted)
{
    unsigned long long *const slots[] = {&machine->rcx, &machine->rdx, &machine->rsi,
                                         &machine->rdi, &machine->r8,  &machine->r9,
                                         &machine->r10, &machine->r11};
    uint64_t saved[COUNT_OF(slots)];
    if (is_between(offset, count_runtime_jump, count_runtime_general) &&
        !read(context, machine->rsp + COUNT_WAY_BACK, &machine->rcx, sizeof machine->rcx))
        return false;
    if (is_between(offset, count_runtime_saved, count_runtime_leave)) {
        if (!read(context, machine->gs_base + COUNT_SAVED_REGISTERS, saved, sizeof saved))
            return false;
        for (size_t i = 0; i < COUNT_OF(slots); i++)
            *slots[i] = saved[i];
    }
    machine->rip = machine->rcx;
    *counted = is_between(offset, count_runtime_jump_counted, count_runtime_jump_missed) ||
               is_between(offset, count_runtime_counted, count_runtime_end);
    return true;
}

size_t count_runtime_after_fault(size_t offset)
{
    return is_between(offset, count_runtime_walk, count_runtime_lost)
               ? offset_of(count_runtime_lost)
               : 0;
}

link_addr counters_linkage_slot(const uint8_t *code, size_t size, link_addr address)
{
    const uint8_t modrm = GROUP_5_JUMP << 3 | MODRM_RIP_RELATIVE;
    int32_t distance;
    for (size_t at = 0; at <= MAX_BYTES_BEFORE_SLOT_JUMP && at + 2 + sizeof distance <= size; at++)
        if (code[at] == OPCODE_GROUP_5 && code[at + 1] == modrm) {
            memcpy(&distance, code + at + 2, sizeof distance);
            return address + at + 2 + sizeof distance + (link_addr)(int64_t)distance;
        }
    return 0;
}

link_addr counters_direct_callee(const uint8_t code[MAX_CALL_SIZE], link_addr end)
{
    int32_t distance;
    memcpy(&distance, code + MAX_CALL_SIZE - sizeof distance, sizeof distance);
    return code[MAX_CALL_SIZE - JUMP_SIZE] == OPCODE_CALL ? end + (link_addr)(int64_t)distance : 0;
}

#include "arch/stub.h"

#include "arch/x86_64/count.h"

#define FLAGS_IN_AH 0xd5U
#define FLAG_OVERFLOW 0x800U

/* A thread on an island is one jump short of its stub. */
static uint32_t offset_of(const struct placed_plan *placed, target_addr pc)
{
    uint32_t offset = plan_offset_at(placed, pc);
    return offset != NO_INDEX ? offset : plan_island_at(placed->plan, pc - placed->bias);
}

/* NULL in the runtime. */
static const struct point *point_at(const struct plan *plan, size_t offset)
{
    size_t count = array_count_up_to(&plan->points, offset, offset);
    return count && offset >= log_runtime_size() ? &plan->points.items[count - 1] : NULL;
}

static struct log_shape shape_of(const struct point *point)
{
    return (struct log_shape){point->log.kind,       point->log.timed,     point->log.small_stack,
                              point->log.in_call,    point->log.push_size, point->log.lean,
                              point->log.fetch_size, point->log.saves_all, .stamped = false};
}

static void move_to_original(const struct placed_plan *placed, const struct point *point,
                             struct registers *registers)
{
    registers->machine.rip = point->original + placed->bias;
    registers->machine.rsp += point->stack_bytes;
}

bool stub_holds(const struct placed_plan *placed, target_addr pc)
{
    return offset_of(placed, pc) != NO_INDEX;
}

target_addr stub_jump_target(const uint8_t code[PATCH_MAX_SIZE], target_addr pc)
{
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    return code[0] == OPCODE_JUMP ? pc + 1 + sizeof distance + (target_addr)(int64_t)distance : 0;
}

bool stub_show_original(const struct placed_plan *placed, struct registers *registers)
{
    const struct point *point = point_at(placed->plan, offset_of(placed, registers->machine.rip));
    if (!point || point->logs || point->role == POINT_SLOW_PATH)
        return false;
    move_to_original(placed, point, registers);
    return true;
}

bool stub_reads_ticks(const struct placed_plan *placed, target_addr pc)
{
    const byte_array *stubs = &placed->plan->stubs;
    size_t offset = plan_offset_at(placed, pc);
    if (offset >= stubs->count)
        return false;
    const struct point *point = point_at(placed->plan, offset);
    return (!point || point->logs) &&
           code_starts_with(stubs->items + offset, stubs->count - offset, asm_rdtsc());
}

void stub_supply_ticks(struct registers *registers, uint64_t ticks)
{
    registers->machine.rax = (uint32_t)ticks;
    registers->machine.rdx = ticks >> 32;
    registers->machine.rip += asm_rdtsc().size;
}

static bool return_from_runtime(struct user_regs_struct *machine, size_t offset,
                                memory_reader *read, void *context)
{
    unsigned long long *const slots[] = {&machine->rcx, &machine->eflags, &machine->rax,
                                         &machine->rdx};
    unsigned count = log_runtime_depth(offset);
    uint64_t stack[COUNT_OF(slots)];
    if (count > COUNT_OF(stack) || !read(context, machine->rsp, stack, count * sizeof *stack))
        return false;
    for (unsigned i = 0; i < count; i++)
        *slots[i] = stack[count - 1 - i];
    machine->rsp += count * sizeof *stack;
    machine->rip = machine->rcx;
    return true;
}

static bool drop_log_frame(struct user_regs_struct *machine, struct log_state state,
                           memory_reader *read, void *context)
{
    uint64_t frame[LOG_SLOT_COUNT] = {0};
    machine->rsp += state.pushed;
    /* A call stub's frame is one word, which may be the last of the stack. */
    size_t used = 0;
    while (state.saved >> used)
        used++;
    if (used && !read(context, machine->rsp, frame, used * sizeof *frame))
        return false;
    machine->rsp += state.frame;

    unsigned long long *const slots[] = {&machine->rcx, &machine->rax, &machine->rdx};
    for (unsigned slot = 0; slot < COUNT_OF(slots); slot++)
        if (state.saved & 1U << slot)
            *slots[slot] = frame[slot];
    if (state.saved & 1U << LOG_SLOT_FLAGS) {
        uint64_t ax = frame[LOG_SLOT_FLAGS];
        machine->eflags &= ~(uint64_t)(FLAGS_IN_AH | FLAG_OVERFLOW);
        machine->eflags |= (ax >> 8 & FLAGS_IN_AH) | (ax & 1 ? FLAG_OVERFLOW : 0);
    }
    return true;
}

static uint32_t count_logged_before(const struct placed_plan *placed, const struct point *point)
{
    const struct plan *plan = placed->plan;
    if (point == plan->points.items)
        return NO_INDEX;
    const struct point *log = point - 1;
    if (!log->logs || (log->log.kind != EVENT_COUNT && log->log.kind != COUNT_IN_PLACE) ||
        log->role != POINT_EQUIVALENT || log->original != point->original)
        return NO_INDEX;
    const uint8_t *code = plan->stubs.items + log->offset;
    return log->log.kind == EVENT_COUNT
               ? log_id_of(shape_of(log), code)
               : placed->first_counter + count_counter_of(shape_of(log), code);
}

static enum stub_stage stage_at(const struct plan *plan, const struct point *point)
{
    if (point->logs && point->log.kind == EVENT_CALL)
        return call_kind_of(log_id_of(shape_of(point), plan->stubs.items + point->offset)) ==
                       CALL_TAIL
                   ? STUB_IN_CALL
                   : STUB_BEFORE_ENTRY;
    if (point->logs && point->log.kind == EVENT_ENTER)
        return STUB_BEFORE_ENTRY;
    /* Slow paths, and a jump around them, may lie between an event and its instruction. */
    for (const struct point *before = point; before-- > plan->points.items;) {
        if (before->role != POINT_SLOW_PATH && before->original != point->original)
            break;
        if (before->logs && (before->log.kind == EVENT_EXIT || before->log.kind == EVENT_LAND))
            return STUB_AFTER_EXIT;
    }
    return STUB_IN_CALL;
}

bool stub_leave(const struct placed_plan *placed, struct registers *registers, memory_reader *read,
                void *context, bool answered, struct stub_departure *departure)
{
    const struct plan *plan = placed->plan;
    struct registers left = *registers;
    size_t offset = offset_of(placed, left.machine.rip);
    bool was_counting = offset - count_runtime_offset() < count_runtime_size(), has_counted = true;
    if (offset < log_runtime_size()) {
        if (was_counting ? !count_leave_runtime(&left.machine, offset - count_runtime_offset(),
                                                read, context, &has_counted)
                         : !return_from_runtime(&left.machine, offset, read, context))
            return false;
        offset = plan_offset_at(placed, left.machine.rip);
    }
    const struct point *point = offset < plan->stubs.count ? point_at(plan, offset) : NULL;
    if (!point)
        return false;
    if (point->role == POINT_SLOW_PATH) {
        offset = log_slow_path_returns_to(plan->stubs.items, point->offset);
        point = point_at(plan, offset);
        /* An event is committed before its slow path. A call is counted only after that. */
        has_counted = !count_is_kind(point->log.kind);
    }
    if (point->logs) {
        struct log_state state = log_state_at(shape_of(point), offset - point->offset);
        if (!drop_log_frame(&left.machine, state, read, context))
            return false;
        point += state.committed && has_counted && (answered || point->log.kind != EVENT_REQUEST);
    }

    move_to_original(placed, point, &left);
    departure->resume = plan_address_of(placed, point->offset) - point->rewind;
    departure->stage = stage_at(plan, point);
    departure->counted_twice = count_logged_before(placed, point);
    departure->leaves_note = was_counting && has_counted;
    departure->displaced = point->role == POINT_DISPLACED && departure->counted_twice == NO_INDEX;
    *registers = left;
    return true;
}

target_addr stub_return_address(const struct registers *registers, memory_reader *read,
                                void *context)
{
    target_addr address;
    return read(context, registers->machine.rsp, &address, sizeof address) ? address : 0;
}

bool stub_frame_holds(const struct registers *registers, target_addr address)
{
    const size_t pushed = sizeof(uint64_t);
    return address - (registers->machine.rsp - pushed) < pushed + LOG_SLOT_COUNT * sizeof(uint64_t);
}

bool stub_fetches(const struct placed_plan *placed, target_addr pc)
{
    const struct point *point = point_at(placed->plan, plan_offset_at(placed, pc));
    return point && point->logs && point->log.fetch_size;
}

target_addr stub_after_search(const struct placed_plan *placed, target_addr pc)
{
    target_addr runtime = plan_address_of(placed, (uint32_t)count_runtime_offset());
    size_t offset = count_runtime_after_fault(pc - runtime);
    return offset ? runtime + offset : 0;
}

target_addr stub_after_log(const struct placed_plan *placed, const struct registers *registers)
{
    size_t offset = plan_offset_at(placed, registers->machine.rip);
    const struct point *point = point_at(placed->plan, offset);
    if (!point || !point->logs || log_state_at(shape_of(point), offset - point->offset).committed)
        return 0;
    return plan_address_of(placed, point[1].offset);
}

size_t stub_find_jump(const uint8_t *code, size_t size, target_addr address, target_addr target)
{
    for (size_t end = JUMP_SIZE; end <= size; end++) {
        int32_t distance;
        memcpy(&distance, code + end - sizeof distance, sizeof distance);
        if (address + end + (target_addr)(int64_t)distance == target)
            return end;
    }
    return 0;
}

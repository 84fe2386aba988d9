#include "arch/stub.h"

#include "arch/aarch64/registers.h"
#include "arch/aarch64/sequence.h"
#include "arch/planner/backend/counting.h"

/* As runtime.h lays it out. */
struct saved_frame {
    uint64_t x16, x17, x15, x30, length, unused, low_registers[10], flags, way_back;
};

_Static_assert(offsetof(struct saved_frame, low_registers) == FRAME_X0_TO_X9 &&
                   offsetof(struct saved_frame, way_back) == FRAME_WAY_BACK,
               "the frame's layout");

static bool is_between(size_t offset, const uint8_t *start, const uint8_t *end)
{
    return offset >= runtime_offset(start) && offset < runtime_offset(end);
}

/* How far `pc` is from the start of its group, where the runtime is. */
static size_t offset_in_group(const struct placed_plan *placed, target_addr pc)
{
    uint32_t group = plan_group_at(placed, pc);
    return group == NO_INDEX ? SIZE_MAX : pc - placed->groups_at[group];
}

static bool is_in_runtime(const struct placed_plan *placed, target_addr pc)
{
    return offset_in_group(placed, pc) < runtime_offset(runtime_end);
}

/* NULL in the runtime, and outside the stubs. */
static const struct point *point_at(const struct placed_plan *placed, target_addr pc)
{
    uint32_t offset = plan_offset_at(placed, pc);
    size_t count = array_count_up_to(&placed->plan->points, offset, offset);
    return count && offset != NO_INDEX && !is_in_runtime(placed, pc)
               ? &placed->plan->points.items[count - 1]
               : NULL;
}

static size_t offset_in_point(const struct placed_plan *placed, const struct point *point,
                              target_addr pc)
{
    return plan_offset_at(placed, pc) - point->offset;
}

bool stub_holds(const struct placed_plan *placed, target_addr pc)
{
    return plan_group_at(placed, pc) != NO_INDEX;
}

target_addr stub_jump_target(const uint8_t code[PATCH_MAX_SIZE], target_addr pc)
{
    return IS_B(word_at(code)) ? jump_target(word_at(code), pc) : 0;
}

bool stub_show_original(const struct placed_plan *placed, struct registers *registers)
{
    const struct point *point = point_at(placed, registers->machine.pc);
    if (!point || point->logs)
        return false;
    registers->machine.pc = point->original + placed->bias;
    return true;
}

/* A thread cannot forbid itself the counter. */
bool stub_reads_ticks(const struct placed_plan *placed, target_addr pc)
{
    (void)placed, (void)pc;
    return false;
}

void stub_supply_ticks(struct registers *registers, uint64_t ticks)
{
    (void)registers, (void)ticks;
}

static void return_from_runtime(struct user_regs_struct *machine, size_t offset,
                                const struct saved_frame *frame)
{
    machine->pc = machine->regs[X30];
    if (offset < runtime_offset(runtime_saved))
        return;
    memcpy(machine->regs, frame->low_registers, sizeof frame->low_registers);
    machine->pstate = (machine->pstate & ~(uint64_t)STATE_FLAGS) | (frame->flags & STATE_FLAGS);
    machine->pc = frame->way_back;
}

/* `offset` is how far the sequence has come. */
static void drop_frame(struct user_regs_struct *machine, size_t offset,
                       const struct saved_frame *frame)
{
    if (offset >= SEQUENCE_SAVED_AT) {
        machine->regs[X15] = frame->x15;
        machine->regs[X16] = frame->x16;
        machine->regs[X17] = frame->x17;
        machine->regs[X30] = frame->x30;
    }
    machine->sp += offset ? FRAME_SIZE : 0;
}

static uint32_t count_logged_before(const struct placed_plan *placed, const struct point *point)
{
    const struct point *log = point > placed->plan->points.items ? point - 1 : point;
    if (log == point || !log->logs || log->role != POINT_EQUIVALENT ||
        log->original != point->original)
        return NO_INDEX;
    return log->log.kind == EVENT_COUNT      ? log->log.id
           : log->log.kind == COUNT_IN_PLACE ? placed->first_counter + log->log.id
                                             : NO_INDEX;
}

static bool logs_arrival(const struct point *point)
{
    return point->logs &&
           (point->log.kind == EVENT_ENTER ||
            (point->log.kind == EVENT_CALL && call_kind_of(point->log.id) != CALL_TAIL));
}

static enum stub_stage stage_at(const struct plan *plan, const struct point *point)
{
    /* A call stub may first sign the return address, as its callee would have. */
    bool signs_first = point->role == POINT_EQUIVALENT && point < array_last(&plan->points) &&
                       point[1].role != POINT_EQUIVALENT && point[1].log.kind == EVENT_CALL &&
                       point[1].original == point->original + WORD_SIZE && !point->logs;
    if (logs_arrival(point + signs_first))
        return STUB_BEFORE_ENTRY;
    for (const struct point *before = point;
         before-- > plan->points.items && before->original == point->original;)
        if (before->logs && (before->log.kind == EVENT_EXIT || before->log.kind == EVENT_LAND))
            return STUB_AFTER_EXIT;
    return STUB_IN_CALL;
}

bool stub_leave(const struct placed_plan *placed, struct registers *registers, memory_reader *read,
                void *context, bool answered, struct stub_departure *departure)
{
    const struct plan *plan = placed->plan;
    struct user_regs_struct left = registers->machine;
    size_t at = offset_in_group(placed, left.pc);
    bool in_runtime = is_in_runtime(placed, left.pc);
    const struct point *point = point_at(placed, left.pc);
    struct saved_frame frame = {0};
    if ((in_runtime ||
         (point && point->logs && offset_in_point(placed, point, left.pc) >= SEQUENCE_SAVED_AT)) &&
        !read(context, left.sp, &frame, sizeof frame))
        return false;
    if (in_runtime)
        return_from_runtime(&left, at, &frame);
    if (!(point = point_at(placed, left.pc)))
        return false;

    departure->leaves_note = false;
    if (point->logs) {
        size_t offset = offset_in_point(placed, point, left.pc);
        drop_frame(&left, offset, &frame);
        bool is_done = offset >= point->log.committed_at;
        /* The runtime counts an arrival, and its way back is past the commit. */
        if (in_runtime && (point->log.kind == COUNT_ENTRY || point->log.kind == COUNT_HOOK))
            departure->leaves_note = is_done = is_between(at, runtime_counted, runtime_end);
        point += is_done && (answered || point->log.kind != EVENT_REQUEST);
    }

    /* The way back from the runtime is an indirect branch. If the processor still knew that, the
     * program's next instruction would have to be a bti. */
    left.pstate &= ~(uint64_t)STATE_BRANCH_TYPE;
    left.pc = point->original + placed->bias;
    departure->resume = plan_address_of(placed, point->offset);
    departure->stage = stage_at(plan, point);
    departure->counted_twice = count_logged_before(placed, point);
    departure->displaced = point->role == POINT_DISPLACED && departure->counted_twice == NO_INDEX;
    registers->machine = left;
    return true;
}

target_addr stub_return_address(const struct registers *registers, memory_reader *read,
                                void *context)
{
    (void)read, (void)context;
    return machine_return_address(registers->machine.regs[X30]);
}

bool stub_frame_holds(const struct registers *registers, target_addr address)
{
    return address - (registers->machine.sp - FRAME_SIZE) < 2 * (uint64_t)FRAME_SIZE;
}

bool stub_fetches(const struct placed_plan *placed, target_addr pc)
{
    const struct point *point = point_at(placed, pc);
    return point ? point->logs && point->log.fetches
                 : is_between(offset_in_group(placed, pc), runtime_reads_text, runtime_walk);
}

target_addr stub_after_search(const struct placed_plan *placed, target_addr pc)
{
    size_t offset = offset_in_group(placed, pc);
    return is_between(offset, runtime_walk, runtime_lost)
               ? pc - offset + runtime_offset(runtime_lost)
               : 0;
}

target_addr stub_after_log(const struct placed_plan *placed, const struct registers *registers)
{
    /* The runtime faults only while it copies a text, and x30 then still has the way back. */
    target_addr pc = registers->machine.pc;
    if (is_in_runtime(placed, pc))
        pc = registers->machine.regs[X30];
    const struct point *point = point_at(placed, pc);
    return point && point->logs && offset_in_point(placed, point, pc) < point->log.committed_at
               ? plan_address_of(placed, point[1].offset)
               : 0;
}

size_t stub_find_jump(const uint8_t *code, size_t size, target_addr address, target_addr target)
{
    for (size_t at = -address % WORD_SIZE; at + WORD_SIZE <= size; at += WORD_SIZE) {
        uint32_t word = word_at(code + at);
        if ((IS_B(word) || IS_BL(word)) && jump_target(word, address + at) == target)
            return at + WORD_SIZE;
    }
    return 0;
}

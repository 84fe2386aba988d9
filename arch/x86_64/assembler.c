#include "arch/x86_64/assembler.h"

#include <sys/param.h>

#include "arch/x86_64/encoding.h"

#define STUB_ALIGNMENT 16
#define LOOP_ALIGNMENT 64
#define PUSH_SLOT_SIZE 6

static uint8_t *extend(struct assembler *assembler, size_t size)
{
    return array_extend(&assembler->plan->stubs, size);
}

static void put_displacement(struct assembler *assembler, size_t at, uint64_t value)
{
    uint32_t low_half = (uint32_t)value;
    memcpy(assembler->plan->stubs.items + at, &low_half, sizeof low_half);
}

/* `end` is where the instruction that holds the displacement ends. */
static void refer_to_module(struct assembler *assembler, size_t at, size_t end, link_addr target)
{
    struct plan *plan = assembler->plan;
    put_displacement(assembler, at, target - (plan->low + end));
    array_push(&plan->displacements, (uint32_t)at);
}

static struct point *add_point(struct assembler *assembler, link_addr original,
                               enum point_role role)
{
    array_push(&assembler->plan->points,
               (struct point){.offset = assembler_here(assembler),
                              .role = assembler->is_equivalent ? POINT_EQUIVALENT : role,
                              .original = original});
    assembler->is_equivalent = false;
    return array_last(&assembler->plan->points);
}

static void emit_turns(struct assembler *assembler)
{
    array_each(turn, &assembler->turns) {
        add_point(assembler, turn->original, POINT_TURN);
        log_emit_turn(&assembler->plan->stubs, turn->from);
    }
    assembler->turns.count = 0;
}

/* Emits the cold paths now, with a jump around them, if `size` more bytes would put one too far. */
static void make_room(struct assembler *assembler, link_addr original, size_t size)
{
    size_t start = assembler_here(assembler) + size + SHORT_JUMP_SIZE;
    bool is_too_far = false;
    array_each(turn, &assembler->turns) {
        is_too_far |= start - turn->from > LOG_TURN_REACH;
        start += LOG_TURN_SIZE;
    }
    if (!is_too_far)
        return;
    add_point(assembler, original, POINT_DISPLACED);
    uint8_t *jump = extend(assembler, SHORT_JUMP_SIZE);
    jump[0] = OPCODE_SHORT_JUMP;
    jump[1] = (uint8_t)(assembler->turns.count * LOG_TURN_SIZE);
    emit_turns(assembler);
}

uint32_t assembler_begin(struct assembler *assembler)
{
    size_t padding = -(size_t)assembler_here(assembler) % STUB_ALIGNMENT;
    memset(extend(assembler, padding), OPCODE_BREAKPOINT, padding);
    assembler->is_equivalent = true;
    return assembler_here(assembler);
}

void assembler_end(struct assembler *assembler)
{
    emit_turns(assembler);
    array_each(literal, &assembler->literals) {
        assembler_aim_at_stub(assembler, (uint32_t)literal->used_at, assembler_here(assembler));
        array_push(&assembler->plan->addresses, assembler_here(assembler));
        memcpy(extend(assembler, sizeof literal->value), &literal->value, sizeof literal->value);
    }
    assembler->literals.count = 0;
}

void assembler_free(struct assembler *assembler)
{
    array_free(&assembler->turns);
    array_free(&assembler->literals);
}

void assembler_log(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id, const struct push *push)
{
    byte_array *stubs = &assembler->plan->stubs;
    struct log_shape shape = {.kind = kind,
                              .timed = assembler->timed,
                              .small_stack = assembler->small_stack,
                              .in_call = assembler->in_call,
                              .push_size = push ? push->size : 0};
    if (assembler->turns.count) {
        size_t start = stubs->count;
        log_emit(stubs, shape, id, push ? push->bytes : NULL);
        size_t size = stubs->count - start;
        stubs->count = start;
        make_room(assembler, original, size);
    }
    struct point *point = add_point(assembler, original, POINT_DISPLACED);
    point->logs = true;
    point->log = (__typeof__(point->log)){shape.kind, shape.timed, shape.small_stack, shape.in_call,
                                          shape.push_size};
    struct log_marks marks = log_emit(stubs, shape, id, push ? push->bytes : NULL);
    if (push && push->slot) {
        size_t end = marks.push + push->size;
        refer_to_module(assembler, end - sizeof(int32_t), end, push->slot);
    }
    array_push(&assembler->turns, (struct turn){marks.turn, original});
}

uint32_t assembler_branch(struct assembler *assembler, link_addr original, enum point_role role,
                          int condition)
{
    make_room(assembler, original, BRANCH_SIZE);
    add_point(assembler, original, role);
    uint8_t *code = extend(assembler, condition == ALWAYS ? JUMP_SIZE : BRANCH_SIZE);
    code[0] = condition == ALWAYS ? OPCODE_JUMP : OPCODE_ESCAPE;
    code[1] = (uint8_t)(OPCODE_BRANCH | condition);
    return assembler_here(assembler) - (uint32_t)sizeof(int32_t);
}

bool assembler_branch_back(struct assembler *assembler, link_addr original, int condition,
                           uint32_t offset)
{
    make_room(assembler, original, SHORT_JUMP_SIZE);
    uint32_t distance = assembler_here(assembler) + SHORT_JUMP_SIZE - offset;
    if (distance > -INT8_MIN)
        return false;
    add_point(assembler, original, POINT_DISPLACED);
    uint8_t *code = extend(assembler, SHORT_JUMP_SIZE);
    code[0] = (uint8_t)(condition == ALWAYS ? OPCODE_SHORT_JUMP : OPCODE_SHORT_BRANCH | condition);
    code[1] = (uint8_t)-distance;
    return true;
}

/* The cold paths go into the gap, so that none has to be put in the middle of the loop. */
void assembler_align_like(struct assembler *assembler, link_addr original)
{
    uint32_t jump = assembler_branch(assembler, original, POINT_DISPLACED, ALWAYS);
    emit_turns(assembler);
    size_t padding = (original - assembler_here(assembler)) % LOOP_ALIGNMENT;
    memset(extend(assembler, padding), OPCODE_BREAKPOINT, padding);
    assembler_aim_at_stub(assembler, jump, assembler_here(assembler));
}

void assembler_aim_at_stub(struct assembler *assembler, uint32_t displacement, uint32_t offset)
{
    put_displacement(assembler, displacement, offset - (displacement + sizeof(int32_t)));
}

void assembler_aim_at_module(struct assembler *assembler, uint32_t displacement, link_addr target)
{
    refer_to_module(assembler, displacement, displacement + sizeof(int32_t), target);
}

static uint8_t *copy(struct assembler *assembler, const struct instruction *instruction)
{
    size_t start = assembler_here(assembler);
    uint8_t *code = extend(assembler, instruction->form.length);
    memcpy(code, instruction->bytes, instruction->form.length);
    if (instruction->form.base == REGISTER_RIP)
        refer_to_module(assembler, start + instruction->form.displacement_at,
                        assembler_here(assembler), instruction->target);
    return code;
}

static uint8_t with_operation(uint8_t modrm, enum group_5 operation)
{
    return (uint8_t)((modrm & ~(7U << 3)) | operation << 3);
}

static void emulate_call(struct assembler *assembler, const struct instruction *call)
{
    struct push push = push_of_slot(0);
    memcpy(extend(assembler, push.size), push.bytes, push.size);
    array_push(&assembler->literals,
               (struct literal){assembler_here(assembler) - sizeof(int32_t), call->end});

    struct point *point = add_point(assembler, call->address, POINT_DISPLACED);
    point->stack_bytes = sizeof(target_addr);
    point->rewind = push.size;
    if (call->form.flow == FLOW_CALL) {
        extend(assembler, JUMP_SIZE)[0] = OPCODE_JUMP;
        assembler_aim_at_module(assembler, assembler_here(assembler) - (uint32_t)sizeof(int32_t),
                                call->target);
    } else {
        uint8_t *modrm = copy(assembler, call) + call->form.modrm_at;
        *modrm = with_operation(*modrm, GROUP_5_JUMP);
    }
}

void assembler_relocate(struct assembler *assembler, const struct instruction *instruction)
{
    bool is_call = flow_is_call(instruction->form.flow);
    make_room(assembler, instruction->address,
              instruction->form.length + (is_call ? PUSH_SLOT_SIZE : 0U));
    add_point(assembler, instruction->address, POINT_DISPLACED);
    if (is_call)
        emulate_call(assembler, instruction);
    else
        copy(assembler, instruction);
}

struct push push_of_operand(const struct instruction *jump)
{
    const struct form *form = &jump->form;
    if (form->base == REGISTER_RSP || form->source == REGISTER_RSP)
        return push_of_probed();
    struct push push = {.slot = form->base == REGISTER_RIP ? jump->target : 0};
    for (unsigned i = 0; i < form->length; i++) {
        /* bnd and notrack mean something only on a branch. The second byte of REX2 is no prefix. */
        if (i < form->opcode_at && (i == 0 || jump->bytes[i - 1] != ESCAPE_REX2) &&
            (jump->bytes[i] == PREFIX_BND || jump->bytes[i] == PREFIX_NOTRACK))
            continue;
        push.bytes[push.size++] =
            i == form->modrm_at ? with_operation(jump->bytes[i], GROUP_5_PUSH) : jump->bytes[i];
    }
    return push;
}

struct push push_of_slot(link_addr slot)
{
    return (struct push){
        .bytes = {OPCODE_GROUP_5, with_operation(MODRM_RIP_RELATIVE, GROUP_5_PUSH)},
        .size = PUSH_SLOT_SIZE,
        .slot = slot};
}

struct push push_of_probed(void)
{
    return (struct push){.bytes = {OPCODE_PUSH_BYTE, (uint8_t)TAIL_TO_PROBED}, .size = 2};
}

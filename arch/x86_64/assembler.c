#include "arch/planner/backend/assembler.h"

#include <sys/param.h>

#include "arch/counters.h"
#include "arch/planner/backend/linkage.h"
#include "arch/x86_64/count.h"
#include "base/memory.h"

#define STUB_ALIGNMENT 16
#define LOOP_ALIGNMENT 64
#define PUSH_SLOT_SIZE 6

/* The rare case of a sequence, which is emitted out of line: the end of a ring's segment, or a miss
 * in the arc table. All but `original` are offsets in the stubs. */
struct slow_path {
    link_addr original;
    size_t from[MAX_SLOW_BRANCHES]; /* Where the branches to it end, in order. 0 for none. */
    size_t runtime, back;
};

/* An address that a stub reads from its own bytes. */
struct literal {
    size_t used_at;
    link_addr value;
};

/* The log sequences whose slow paths are still to be emitted, and the return addresses still to be
 * put where no instruction runs into them. */
struct out_of_line {
    ARRAY(struct slow_path) slow_paths;
    ARRAY(struct literal) literals;
};

static byte_array *stubs_of(struct assembler *assembler)
{
    return &assembler->plan->stubs;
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

static void emit_slow_paths(struct assembler *assembler)
{
    array_each(path, &assembler->out_of_line->slow_paths) {
        assembler_add_point(assembler, path->original, POINT_SLOW_PATH);
        for (size_t i = 0; i < MAX_SLOW_BRANCHES && path->from[i]; i++)
            land_short_branch(stubs_of(assembler), path->from[i]);
        log_emit_slow_path(stubs_of(assembler), path->runtime, path->back);
    }
    assembler->out_of_line->slow_paths.count = 0;
}

/* Emits the slow paths now, with a jump around them, if `size` more bytes would put one too far. */
static void make_room(struct assembler *assembler, link_addr original, size_t size)
{
    size_t start = assembler_here(assembler) + size + SHORT_JUMP_SIZE;
    bool is_too_far = false;
    array_each(path, &assembler->out_of_line->slow_paths) {
        is_too_far |= start - path->from[0] > LOG_SLOW_PATH_REACH;
        start += LOG_SLOW_PATH_SIZE;
    }
    if (!is_too_far)
        return;
    assembler_add_point(assembler, original, POINT_DISPLACED);
    emit(stubs_of(assembler),
         asm_short_jump(ALWAYS,
                        (int8_t)(assembler->out_of_line->slow_paths.count * LOG_SLOW_PATH_SIZE)));
    emit_slow_paths(assembler);
}

void assembler_emit_runtime(struct assembler *assembler)
{
    log_emit_runtime(stubs_of(assembler));
    assembler->out_of_line = NEW(struct out_of_line);
}

uint32_t assembler_begin(struct assembler *assembler)
{
    size_t padding = -(size_t)assembler_here(assembler) % STUB_ALIGNMENT;
    emit_breakpoints(stubs_of(assembler), padding);
    assembler->is_equivalent = true;
    return assembler_here(assembler);
}

void assembler_end(struct assembler *assembler)
{
    emit_slow_paths(assembler);
    array_each(literal, &assembler->out_of_line->literals) {
        assembler_aim_at_stub(assembler, (uint32_t)literal->used_at, assembler_here(assembler));
        array_push(&assembler->plan->addresses, assembler_here(assembler));
        array_append(stubs_of(assembler), &literal->value, sizeof literal->value);
    }
    assembler->out_of_line->literals.count = 0;
}

void assembler_free(struct assembler *assembler)
{
    if (!assembler->out_of_line)
        return;
    array_free(&assembler->out_of_line->slow_paths);
    array_free(&assembler->out_of_line->literals);
    free(TAKE(assembler->out_of_line));
}

static void add_log_point(struct assembler *assembler, link_addr original, struct log_shape shape)
{
    struct point *point = assembler_add_point(assembler, original, POINT_DISPLACED);
    point->logs = true;
    point->log =
        (__typeof__(point->log)){shape.kind,      shape.timed, shape.small_stack, shape.in_call,
                                 shape.push_size, shape.lean,  shape.fetch_size,  shape.saves_all};
}

static void add_slow_path(struct assembler *assembler, link_addr original, size_t branch)
{
    array_push(&assembler->out_of_line->slow_paths,
               (struct slow_path){original, {branch}, .back = branch});
}

void assembler_log(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id, const struct payload *payload)
{
    byte_array *stubs = stubs_of(assembler);
    const struct encoded *push = payload ? &payload->fetch : NULL;
    struct log_shape shape = {.kind = kind,
                              .timed = assembler->timed || assembler->stamps,
                              .stamped = assembler->stamps,
                              .small_stack = assembler->small_stack,
                              .in_call = assembler->in_call,
                              .push_size = push ? push->size : 0,
                              .lean = assembler->lean};
    if (assembler->out_of_line->slow_paths.count) {
        size_t start = stubs->count;
        log_emit(stubs, shape, id, push);
        size_t size = stubs->count - start;
        stubs->count = start;
        make_room(assembler, original, size);
    }
    add_log_point(assembler, original, shape);
    struct log_marks marks = log_emit(stubs, shape, id, push);
    if (payload && payload->slot) {
        size_t end = marks.push + push->size;
        refer_to_module(assembler, end - sizeof(int32_t), end, payload->slot);
    }
    add_slow_path(assembler, original, marks.slow_branch);
}

/* The sequence is emitted once to learn its size, which its point must have. */
void assembler_fetch(struct assembler *assembler, link_addr original, uint32_t id,
                     const struct fetch *fetch)
{
    AUTO_ARRAY byte_array trial = {0};
    struct log_shape shape = {.timed = assembler->timed};
    log_emit_fetch(&trial, &shape, id, fetch);
    make_room(assembler, original, trial.count);
    add_log_point(assembler, original, shape);
    struct log_marks marks = log_emit_fetch(stubs_of(assembler), &shape, id, fetch);
    add_slow_path(assembler, original, marks.slow_branch);
}

/* `end` is that of an instruction which ends in a displacement, or 0 if there is none. */
static void refer_from(struct assembler *assembler, size_t end, link_addr target)
{
    if (end)
        refer_to_module(assembler, end - sizeof(int32_t), end, target);
}

void assembler_count(struct assembler *assembler, link_addr original, enum count_kind kind,
                     const struct count_operands *operands)
{
    const struct payload *payload = &operands->payload;
    struct log_shape shape = {.kind = (uint8_t)kind,
                              .small_stack = assembler->small_stack,
                              .in_call = operands->flags_are_dead,
                              .push_size = payload->fetch.size,
                              .lean = assembler->lean};
    make_room(assembler, original, LOG_MAX_SIZE);
    add_log_point(assembler, original, shape);
    struct count_marks marks =
        count_build(&(struct sequence){.code = stubs_of(assembler)}, shape, &payload->fetch);
    for (size_t i = 0; i < COUNT_OF(marks.function); i++)
        refer_from(assembler, marks.function[i], operands->function);
    if (marks.counted) {
        struct slow_path path = {original, .runtime = count_runtime_offset(),
                                 .back = marks.counted};
        memcpy(path.from, marks.misses, sizeof path.from);
        array_push(&assembler->out_of_line->slow_paths, path);
    }
    refer_from(assembler, marks.jump_end, operands->jump_end);
    refer_from(assembler, payload->slot ? marks.push : 0, payload->slot);
    for (size_t i = 0; i < COUNT_OF(marks.counter) && marks.counter[i]; i++) {
        uint32_t at = (uint32_t)(marks.counter[i] - sizeof(int32_t));
        put_displacement(assembler, at, (uint32_t)counter_offset(operands->counter));
        array_push(&assembler->plan->counters, at);
    }
}

int assembler_condition_of(const struct instruction *branch)
{
    return branch->bytes[branch->form.opcode_at] & 0x0f;
}

int assembler_opposite(int condition)
{
    return condition ^ 1;
}

uint32_t assembler_branch(struct assembler *assembler, link_addr original, enum point_role role,
                          int condition)
{
    make_room(assembler, original, BRANCH_SIZE);
    assembler_add_point(assembler, original, role);
    emit(stubs_of(assembler), asm_jump(condition, 0));
    return assembler_here(assembler) - (uint32_t)sizeof(int32_t);
}

/* The tests change only the flags, which no function takes from its caller. So they can all be made
 * again, and are one point. */
uint32_t assembler_branch_unless(struct assembler *assembler, link_addr original,
                                 const struct watch_filter *filter)
{
    unsigned argument = linkage_argument_register(filter->argument + 1);
    size_t test_size = asm_cmp_constant(argument, 0).size + SHORT_JUMP_SIZE;
    size_t tests = filter->value_count + (filter->bits != 0);
    make_room(assembler, original, tests * test_size + JUMP_SIZE);
    assembler_add_point(assembler, original, POINT_DISPLACED);
    for (size_t i = 0; i < tests; i++) {
        bool is_value = i < filter->value_count;
        emit(stubs_of(assembler), is_value ? asm_cmp_constant(argument, filter->values[i])
                                           : asm_test_constant(argument, filter->bits));
        emit(stubs_of(assembler),
             asm_short_jump(is_value ? assembler_opposite(CONDITION_NOT_ZERO) : CONDITION_NOT_ZERO,
                            (int8_t)((tests - 1 - i) * test_size + JUMP_SIZE)));
    }
    emit(stubs_of(assembler), asm_jump(ALWAYS, 0));
    return assembler_here(assembler) - (uint32_t)sizeof(int32_t);
}

bool assembler_branch_back(struct assembler *assembler, link_addr original, int condition,
                           uint32_t offset)
{
    make_room(assembler, original, SHORT_JUMP_SIZE);
    uint32_t distance = assembler_here(assembler) + SHORT_JUMP_SIZE - offset;
    if (distance > -INT8_MIN)
        return false;
    assembler_add_point(assembler, original, POINT_DISPLACED);
    emit(stubs_of(assembler), asm_short_jump(condition, (int8_t)-distance));
    return true;
}

/* The slow paths go into the gap, so that none has to be put in the middle of the loop. */
void assembler_align_like(struct assembler *assembler, link_addr original)
{
    uint32_t jump = assembler_branch(assembler, original, POINT_DISPLACED, ALWAYS);
    emit_slow_paths(assembler);
    size_t padding = (original - assembler_here(assembler)) % LOOP_ALIGNMENT;
    emit_breakpoints(stubs_of(assembler), padding);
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
    uint8_t *code = array_extend(stubs_of(assembler), instruction->form.length);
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

/* Pushes the original return address, from a literal, and jumps. */
static void emulate_call(struct assembler *assembler, const struct instruction *call)
{
    emit(stubs_of(assembler), asm_push(at_register(REGISTER_RIP, 0)));
    array_push(&assembler->out_of_line->literals,
               (struct literal){assembler_here(assembler) - sizeof(int32_t), call->end});

    struct point *point = assembler_add_point(assembler, call->address, POINT_DISPLACED);
    point->stack_bytes = sizeof(target_addr);
    point->rewind = PUSH_SLOT_SIZE;
    if (call->form.flow == FLOW_CALL) {
        emit(stubs_of(assembler), asm_jump(ALWAYS, 0));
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
    assembler_add_point(assembler, instruction->address, POINT_DISPLACED);
    if (is_call)
        emulate_call(assembler, instruction);
    else
        copy(assembler, instruction);
}

/* Each payload is fetched by a push. This one is the jump itself, with another operation. */
struct payload payload_of_operand(const struct instruction *jump)
{
    const struct form *form = &jump->form;
    if (form->base == REGISTER_RSP || form->source == REGISTER_RSP)
        return payload_of_probed();
    struct encoded push = {0};
    for (unsigned i = 0; i < form->length; i++) {
        /* bnd and notrack mean something only on a branch. The second byte of REX2 is no prefix. */
        if (i < form->opcode_at && (i == 0 || jump->bytes[i - 1] != ESCAPE_REX2) &&
            (jump->bytes[i] == PREFIX_BND || jump->bytes[i] == PREFIX_NOTRACK))
            continue;
        push.bytes[push.size++] =
            i == form->modrm_at ? with_operation(jump->bytes[i], GROUP_5_PUSH) : jump->bytes[i];
    }
    return (struct payload){push, form->base == REGISTER_RIP ? jump->target : 0};
}

struct payload payload_of_register(unsigned number)
{
    return (struct payload){.fetch = asm_push_register(number)};
}

struct payload payload_of_slot(link_addr slot)
{
    return (struct payload){asm_push(at_register(REGISTER_RIP, 0)), slot};
}

struct payload payload_of_probed(void)
{
    return (struct payload){.fetch = asm_push_byte((int8_t)TAIL_TO_PROBED)};
}

#include "arch/x86_64/epilogue.h"

#include "arch/x86_64/opcodes.h"

#include "base/memory.h"

#define WORD sizeof(target_addr)

/* Bounds the cost of a frame that never returns. */
#define MAX_INSTRUCTIONS 600
#define MAX_HALT_INSTRUCTIONS 8

enum {
    OPCODE_PUSH_CONSTANT = 0x68,
    OPCODE_LEAVE = 0xc9,
    OPCODE_HALT = 0xf4,
    MODRM_ADD_RSP = 0xc4,
    MODRM_SUB_RSP = 0xec,
};

struct untabled_reader *untabled_reader_new(void)
{
    struct untabled_reader *reader = NEW(struct untabled_reader);
    reader->decoder = decoder_new(0);
    return reader;
}

void untabled_reader_free(struct untabled_reader *reader)
{
    decoder_free(reader->decoder);
    array_free(&reader->paths);
    array_free(&reader->targets);
    free(reader);
}

static bool decode_at(const struct untabled_reader *reader, struct code_position at,
                      struct instruction *out)
{
    return at.offset < at.size &&
           decode(reader->decoder, at.bytes + at.offset, at.size - at.offset, at.offset, out);
}

/* The constant of an add or a sub. */
static target_addr constant_of(const struct instruction *instruction)
{
    const uint8_t *constant = instruction->bytes + instruction->form.opcode_at + 2;
    int32_t value = (int8_t)*constant; // NOLINT(bugprone-signed-char-misuse)
    if (instruction->form.length - instruction->form.opcode_at - 2 == sizeof value)
        memcpy(&value, constant, sizeof value);
    return (target_addr)(int64_t)value;
}

static target_addr moved(target_addr value, target_addr distance)
{
    return value ? value + distance : 0;
}

/* The value that a mov or a lea takes from the stack pointer or the frame pointer, or 0. */
static target_addr value_copied(const struct path *path, const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    bool is_address = form->operation == OPERATION_ADDRESS && form->index == REGISTER_NONE;
    if (!is_address && (form->operation != OPERATION_MOVE || form->has_memory))
        return 0;
    unsigned from = is_address ? form->base : form->source;
    target_addr value = from == REGISTER_RSP   ? path->sp
                        : from == REGISTER_RBP ? path->frame_pointer
                                               : 0;
    return moved(value, is_address ? instruction->target : 0);
}

static target_addr next_sp(const struct path *path, const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    const uint8_t *opcode = instruction->bytes + form->opcode_at;
    if ((*opcode & ~7) == OPCODE_PUSH || *opcode == OPCODE_PUSH_CONSTANT ||
        *opcode == OPCODE_PUSH_BYTE || *opcode == OPCODE_GROUP_5)
        return moved(path->sp, -WORD);
    if ((*opcode & ~7) == OPCODE_POP)
        return moved(path->sp, WORD);
    if (*opcode == OPCODE_LEAVE)
        return moved(path->frame_pointer, WORD);
    bool has_constant = form->operation == OPERATION_ADJUST && form->length > form->opcode_at + 2;
    if (has_constant && opcode[1] == MODRM_ADD_RSP)
        return moved(path->sp, constant_of(instruction));
    if (has_constant && opcode[1] == MODRM_SUB_RSP)
        return moved(path->sp, -constant_of(instruction));
    return value_copied(path, instruction);
}

void epilogue_apply(struct path *path, const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    uint8_t opcode = instruction->bytes[form->opcode_at];
    bool leaves = form->length == 1 && opcode == OPCODE_LEAVE;
    target_addr sp =
        leaves || form_writes(form, REGISTER_RSP) ? next_sp(path, instruction) : path->sp;
    if (leaves || (form->length == 1 && opcode == OPCODE_POP + REGISTER_RBP))
        path->pointer_slot = moved(sp, -WORD);
    if (leaves || form_writes(form, REGISTER_RBP))
        path->frame_pointer = value_copied(path, instruction);
    path->sp = sp;
}

static void branch_to(struct untabled_reader *reader, struct path path, size_t target)
{
    array_each(taken, &reader->targets)
        if (*taken == target)
            return;
    array_push(&reader->targets, target);
    path.offset = target;
    array_push(&reader->paths, path);
}

static struct path take_best_path(struct untabled_reader *reader)
{
    struct path *best = reader->paths.items;
    array_each(path, &reader->paths)
        if (path->calls < best->calls)
            best = path;
    struct path taken = *best;
    *best = reader->paths.items[--reader->paths.count];
    return taken;
}

/* Gives the next instruction of any path, and the state before it. False when all have ended. */
static bool next_instruction(struct untabled_reader *reader, struct path *before,
                             struct instruction *out)
{
    struct code_position at = reader->code;
    do {
        if (!reader->paths.count || reader->instructions++ == MAX_INSTRUCTIONS) {
            reader->is_partial |= reader->paths.count != 0;
            return false;
        }
        *before = take_best_path(reader);
        at.offset = before->offset;
    } while (!decode_at(reader, at, out));

    enum flow flow = out->form.flow;
    struct path after = *before;
    after.offset = out->end;
    after.calls += flow_is_call(flow);
    reader->is_partial |= flow == FLOW_INDIRECT_JUMP;
    if (flow == FLOW_NEXT)
        epilogue_apply(&after, out);
    if (flow_runs_on(flow))
        array_push(&reader->paths, after);
    if (flow_is_direct_jump(flow))
        branch_to(reader, after, out->target);
    return true;
}

void epilogue_start(struct untabled_reader *reader, struct code_position pc, target_addr sp,
                    target_addr frame_pointer)
{
    reader->code = pc;
    reader->first_sp = sp;
    reader->paths.count = reader->targets.count = reader->instructions = 0;
    reader->is_partial = false;
    branch_to(reader, (struct path){.sp = sp, .frame_pointer = frame_pointer}, pc.offset);
}

bool epilogue_next_return(struct untabled_reader *reader, struct frame_slots *out)
{
    struct path path;
    for (struct instruction next; next_instruction(reader, &path, &next);)
        if (next.form.flow == FLOW_RETURN && path.sp >= reader->first_sp) {
            /* A slot below the stack pointer has yet to be filled, from the register. */
            bool is_saved = path.pointer_slot >= reader->first_sp;
            *out = (struct frame_slots){path.sp, is_saved ? path.pointer_slot : 0};
            return true;
        }
    return false;
}

bool untabled_halts(struct untabled_reader *reader, struct code_position pc)
{
    struct instruction next;
    for (unsigned i = 0; i < MAX_HALT_INSTRUCTIONS && decode_at(reader, pc, &next); i++) {
        if (next.form.flow != FLOW_NEXT)
            return next.bytes[0] == OPCODE_HALT;
        pc.offset = next.end;
    }
    return false;
}

bool untabled_reaches(struct untabled_reader *reader, struct code_position pc)
{
    epilogue_start(reader, (struct code_position){pc.bytes, pc.size, 0}, 0, 0);
    struct path path;
    for (struct instruction next; next_instruction(reader, &path, &next);)
        if (pc.offset >= next.address && pc.offset < next.end)
            return true;
    return reader->is_partial;
}

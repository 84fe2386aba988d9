/* A call leaves its return address in x30, and a function that calls others saves it somewhere in
 * its frame. A frame pointer leads to a record of the caller's, and of that address. */
#include "arch/untabled.h"

#include "arch/aarch64/dwarf_registers.h"
#include "arch/aarch64/emit.h"
#include "arch/aarch64/epilogue.h"

#define WORD sizeof(target_addr)
#define STACK_ALIGNMENT 16

/* Any address will do for the stack pointer at a function's entry. */
#define ENTRY_SP (UINT64_C(1) << 40)

#define MAX_PROLOGUE_BYTES 1024
#define MAX_WORDS_TO_HALT 4
#define MAX_WORDS_TO_FRAME 1024

bool untabled_ends_in_call(const uint8_t code[MAX_CALL_SIZE])
{
    return IS_BL(word_at(code)) || IS_BLR(word_at(code));
}

static bool read_word(const struct untabled_target *target, target_addr address, uint64_t *word)
{
    return target->read(target->context, address, word, WORD);
}

static target_addr value_of(const struct frame_registers *frame, unsigned number)
{
    return frame_knows(frame, number) ? frame->values[number] : 0;
}

/* In the frame of a caller, x30 still has the way back to that frame. */
static target_addr link_of(const struct frame_registers *frame)
{
    target_addr link = machine_return_address(value_of(frame, DWARF_LINK_REGISTER));
    return link == frame_pc(frame) ? 0 : link;
}

/* Whether "mov x8, #number; svc #0" begins `back` bytes before the PC. */
static bool has_syscall(struct code_position pc, size_t back, uint16_t number)
{
    const uint32_t code[] = {asm_movz(X8, number, 0), WORD_SVC};
    return pc.offset >= back && pc.offset - back + sizeof code <= pc.size &&
           memcmp(pc.bytes + pc.offset - back, code, sizeof code) == 0;
}

/* The vDSO and every C library keep to these two instructions, for unwinders. */
static bool returns_from_signal(const struct untabled_target *target, target_addr address)
{
    struct code_position pc = target->code_at(target->context, address);
    for (size_t words_done = 0; words_done <= 2; words_done++)
        if (has_syscall(pc, words_done * WORD_SIZE, SYS_rt_sigreturn))
            return true;
    return false;
}

/* With `check`, only if a call or a signal can have left that address. */
static bool return_to(const struct untabled_target *target, struct frame_registers *frame,
                      target_addr link, target_addr sp, bool check)
{
    target_addr pc = machine_return_address(link);
    if (!sp ||
        (check && !target->follows_call(target->context, pc) && !returns_from_signal(target, pc)))
        return false;
    frame_set(frame, DWARF_PC, pc);
    frame_set(frame, DWARF_LINK_REGISTER, pc);
    frame_set(frame, DWARF_STACK_POINTER, sp);
    return true;
}

/* A record may lie anywhere in its frame, so it does not show where that ends. But gcc has the
 * caller's own record at the caller's stack pointer, and Go has it one word below. The tables that
 * clang makes go by the frame pointer alone. */
bool untabled_step_by_frame_pointer(const struct untabled_target *target,
                                    struct frame_registers *frame, target_addr lowest, bool check)
{
    target_addr pointer = value_of(frame, DWARF_FRAME_POINTER), outer, link;
    if (!pointer || pointer + WORD < lowest || pointer % WORD ||
        !read_word(target, pointer, &outer) || !read_word(target, pointer + WORD, &link))
        return false;
    target_addr sp = outer > pointer || (outer && !lowest) ? outer : pointer + 2 * WORD;
    if (!return_to(target, frame, link, sp + sp % STACK_ALIGNMENT, check))
        return false;
    frame_set(frame, DWARF_FRAME_POINTER, outer);
    return true;
}

/* Go saves x30 at the stack pointer, and its caller's frame pointer just below. */
bool untabled_step_in_go(const struct untabled_target *target, struct frame_registers *frame,
                         uint64_t frame_size, bool check)
{
    target_addr sp = frame_sp(frame), link = link_of(frame), outer;
    if (frame_size ? !read_word(target, sp, &link) : !link)
        return false;
    if (frame_size && read_word(target, sp - WORD, &outer))
        frame_set(frame, DWARF_FRAME_POINTER, outer);
    return return_to(target, frame, link, sp + frame_size, check);
}

void untabled_undo_go_preemption(const struct untabled_target *target,
                                 struct frame_registers *frame)
{
    target_addr link = 0;
    read_word(target, frame_sp(frame), &link);
    frame_set(frame, DWARF_LINK_REGISTER, link);
    frame_set(frame, DWARF_STACK_POINTER, frame_sp(frame) + STACK_ALIGNMENT);
}

/* It goes by address up to the first call, and passes over what an early return takes back. The
 * root of a program has saved a return address of 0. */
static bool step_by_prologue(const struct untabled_target *target, struct frame_registers *frame,
                             const uint8_t *code, size_t size)
{
    struct stack_pointers pointers = {.sp = ENTRY_SP};
    target_addr link_slot = 0, pointer_slot = 0, link, outer;
    struct instruction step;
    for (size_t at = 0; at + WORD_SIZE <= size && at < MAX_PROLOGUE_BYTES &&
                        decode_word(code + at, at, &step) && !flow_is_call(step.form.flow);
         at += WORD_SIZE) {
        link_slot = link_slot ?: epilogue_slot_of(&step, pointers, X30);
        pointer_slot = pointer_slot ?: epilogue_slot_of(&step, pointers, X29);
        struct stack_pointers after = pointers;
        stack_use_step(&step, &after);
        pointers = after.sp <= pointers.sp ? after : pointers;
    }
    target_addr shift = frame_sp(frame) - pointers.sp;
    if (!pointers.sp || !link_slot || !read_word(target, link_slot + shift, &link) ||
        !return_to(target, frame, link, ENTRY_SP + shift, link != 0))
        return false;
    if (pointer_slot && read_word(target, pointer_slot + shift, &outer))
        frame_set(frame, DWARF_FRAME_POINTER, outer);
    return true;
}

bool untabled_step_by_prologue(struct untabled_reader *reader, const struct untabled_target *target,
                               struct frame_registers *frame, const uint8_t *code, size_t size)
{
    (void)reader;
    return step_by_prologue(target, frame, code, size);
}

/* A function that has made a call has saved x30 before, at or after the instruction that made its
 * frame. Returns how far back from the PC that is, or 0. */
static size_t distance_to_prologue(struct code_position pc)
{
    const struct stack_pointers before = {.sp = ENTRY_SP};
    bool has_saved = false;
    struct instruction step;
    for (size_t back = WORD_SIZE; back <= pc.offset && back <= MAX_PROLOGUE_BYTES &&
                                  decode_word(pc.bytes + pc.offset - back, 0, &step);
         back += WORD_SIZE) {
        struct stack_pointers after = before;
        stack_use_step(&step, &after);
        has_saved |= !form_writes(&step.form, X30) && epilogue_slot_of(&step, before, X30);
        if (has_saved && after.sp < before.sp)
            return back;
    }
    return 0;
}

/* A function that never returns has no epilogue, so its prologue is looked for. */
bool untabled_step_by_epilogue(struct untabled_reader *reader, const struct untabled_target *target,
                               struct frame_registers *frame)
{
    struct path path = {.pointers = {frame_sp(frame), value_of(frame, DWARF_FRAME_POINTER)},
                        .link = link_of(frame)};
    struct code_position pc = target->code_at(target->context, frame_pc(frame));
    epilogue_start(reader, pc, path);
    while (epilogue_next_return(reader, target, &path))
        if (path.link && path.pointers.sp >= frame_sp(frame) &&
            return_to(target, frame, path.link, path.pointers.sp, true)) {
            if (path.pointers.frame_pointer)
                frame_set(frame, DWARF_FRAME_POINTER, path.pointers.frame_pointer);
            return true;
        }
    bool has_called =
        frame_knows(frame, DWARF_LINK_REGISTER)
            ? !link_of(frame)
            : pc.offset >= WORD_SIZE && untabled_ends_in_call(pc.bytes + pc.offset - WORD_SIZE);
    size_t distance = has_called ? distance_to_prologue(pc) : 0;
    return distance && step_by_prologue(target, frame, pc.bytes + pc.offset - distance, distance);
}

bool untabled_step_from_leaf(const struct untabled_target *target, struct frame_registers *frame,
                             bool in_plt)
{
    /* The first entry of a lazy PLT pushes x16 and x30, and then makes its way to the loader. */
    const uint32_t push = asm_stp(X16, X30, SP, -STACK_ALIGNMENT, STEP_FIRST);
    const size_t entry_size = 5 * (size_t)WORD_SIZE;
    struct code_position pc = target->code_at(target->context, frame_pc(frame));
    bool has_pushed = false;
    for (size_t back = WORD_SIZE; in_plt && back < entry_size && back <= pc.offset;
         back += WORD_SIZE)
        has_pushed |= word_at(pc.bytes + pc.offset - back) == push;
    return return_to(target, frame, link_of(frame),
                     frame_sp(frame) + (has_pushed ? STACK_ALIGNMENT : 0), true);
}

bool untabled_step_from_signal(const struct untabled_target *target, struct frame_registers *frame)
{
    struct registers saved = {0};
    if (!returns_from_signal(target, frame_pc(frame)) ||
        !target->read(target->context, frame_sp(frame) + SIGNAL_FRAME_FIELD(uc_mcontext.regs),
                      &saved.machine, sizeof saved.machine))
        return false;
    *frame = frame_registers_of(&saved);
    return true;
}

/* musl's __clone leaves the new thread its creator's frame pointer. */
bool untabled_ends_thread(struct code_position pc)
{
    return has_syscall(pc, 0, SYS_exit);
}

/* A thread's root ends the thread when its routine returns. */
bool untabled_halts(struct untabled_reader *reader, struct code_position pc)
{
    (void)reader;
    struct instruction step;
    for (size_t i = 0, at = pc.offset; i < MAX_WORDS_TO_HALT && at + WORD_SIZE <= pc.size &&
                                       decode_word(pc.bytes + at, at, &step);
         i++, at += WORD_SIZE) {
        if (step.form.operation == OPERATION_CONSTANT && form_writes(&step.form, X8))
            return step.target == SYS_exit;
        if (step.form.flow != FLOW_NEXT)
            return step.form.flow == FLOW_STOP;
    }
    return false;
}

bool untabled_reaches(struct untabled_reader *reader, struct code_position pc)
{
    size_t wanted = pc.offset;
    pc.offset = 0;
    epilogue_start(reader, pc, (struct path){0});
    for (struct path path; epilogue_next_return(reader, NULL, &path);)
        continue;
    array_each(start, &reader->targets) {
        struct instruction step = {.end = *start};
        while (step.end < wanted && flow_runs_on(step.form.flow) &&
               decode_word(pc.bytes + step.end, step.end, &step))
            continue;
        if (step.end == wanted && flow_runs_on(step.form.flow))
            return true;
    }
    return reader->is_partial;
}

/* The path passes every branch. At the end of a loop, it goes on at their farthest target. */
bool untabled_shows_frame(struct code_position pc)
{
    struct instruction step;
    for (size_t i = 0, at = pc.offset, way_out = 0;
         i < MAX_WORDS_TO_FRAME && at < pc.size && at + WORD_SIZE <= pc.size &&
         decode_word(pc.bytes + at, at, &step);
         i++) {
        struct stack_pointers after = {.sp = ENTRY_SP, .frame_pointer = 2 * ENTRY_SP};
        stack_use_step(&step, &after);
        enum flow flow = step.form.flow;
        if (flow_is_call(flow) || after.sp != ENTRY_SP)
            return after.sp >= ENTRY_SP;
        if (flow == FLOW_BRANCH && step.target < pc.size && step.target > way_out)
            way_out = step.target;
        if (flow != FLOW_JUMP && !flow_runs_on(flow))
            return false;
        at = flow != FLOW_JUMP                  ? step.end
             : step.target < at && way_out > at ? way_out
                                                : step.target;
    }
    return false;
}

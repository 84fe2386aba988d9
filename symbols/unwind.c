#include "symbols/unwind.h"

#include "arch/untabled.h"
#include "base/memory.h"
#include "symbols/frame_rules.h"
#include "symbols/go_table.h"

/* The loader's and musl's first instructions have no FDE, and end within this many bytes. */
#define ENTRY_CODE_SIZE 80

/* How far up the stack a root is looked for, from a frame that never returns. */
#define MAX_WORDS_TO_ROOT 24

/* Holds the whole of a trampoline, such as the one that Python makes for each function. */
#define GENERATED_CODE_WINDOW 16

/* How often one stack may lead to a lower address: signal stacks and Go's system stack do. */
#define MAX_STACK_SWITCHES 64

enum step {
    STEP_FAILED,
    STEP_ROOT,
    STEP_CALLER,
    STEP_SWITCHED,    /* To a caller on another stack. */
    STEP_INTERRUPTED, /* To code that made no call, but was interrupted. */
};

struct unwinder {
    struct frame_rules rules;
    struct untabled_reader *reader; /* Use reader_of. */
};

struct walk {
    struct unwinder *unwinder;
    const struct unwind_target *target;
    struct untabled_target untabled; /* The same target, with this walk as the context. */
    struct frame_registers *registers;
    uint8_t generated[GENERATED_CODE_WINDOW]; /* What code_at has last read from memory. */
};

struct unwinder *unwinder_create(void)
{
    return NEW(struct unwinder);
}

void unwinder_free(struct unwinder *unwinder)
{
    frame_rules_free(&unwinder->rules);
    if (unwinder->reader)
        untabled_reader_free(unwinder->reader);
    free(unwinder);
}

/* Most programs have tables for all their code, and need no decoder. */
static struct untabled_reader *reader_of(struct unwinder *unwinder)
{
    if (!unwinder->reader)
        unwinder->reader = untabled_reader_new();
    return unwinder->reader;
}

static bool read_memory(void *context, target_addr address, void *out, size_t size)
{
    const struct unwind_target *target = ((struct walk *)context)->target;
    return target->read(target->context, address, out, size);
}

/* Code is read from its file, since a probe may have replaced the bytes in memory. Of generated
 * code, only the next few bytes are read. */
static struct code_position code_at(void *context, target_addr pc)
{
    struct walk *walk = context;
    const struct unwind_target *target = walk->target;
    struct unwind_code code;
    if (!target->find_code(target->context, pc, &code))
        return (struct code_position){0};
    if (!code.image)
        return read_memory(walk, pc, walk->generated, sizeof walk->generated)
                   ? (struct code_position){walk->generated, sizeof walk->generated, 0}
                   : (struct code_position){0};
    size_t count;
    for (const struct image_segment *segment = image_segments(code.image, &count); count--;
         segment++) {
        size_t offset = pc - code.bias - segment->address;
        if (offset < segment->file_size)
            return (struct code_position){segment->bytes, segment->file_size, offset};
    }
    return (struct code_position){0};
}

static bool follows_call(void *context, target_addr address)
{
    const struct unwind_target *target = ((struct walk *)context)->target;
    struct unwind_code code;
    if (!target->find_code(target->context, address - 1, &code))
        return false;
    uint8_t generated[MAX_CALL_SIZE];
    if (!code.image)
        return target->read(target->context, address - MAX_CALL_SIZE, generated, MAX_CALL_SIZE) &&
               untabled_ends_in_call(generated);
    size_t size;
    const uint8_t *bytes = image_bytes_at(code.image, address - code.bias - MAX_CALL_SIZE, &size);
    return size >= MAX_CALL_SIZE && untabled_ends_in_call(bytes);
}

static enum step step_in_go(struct walk *walk, const struct image *image,
                            const struct go_function *function, link_addr address)
{
    /* The scheduler's stack starts anew in these two. */
    if (function->outermost || strcmp(function->name, "runtime.mcall") == 0 ||
        strcmp(function->name, "runtime.morestack") == 0)
        return STEP_ROOT;
    int64_t size = go_frame_size(image, function, address);
    if (size < 0)
        return STEP_FAILED;
    if (function->switches_stack &&
        untabled_step_by_frame_pointer(&walk->untabled, walk->registers, 0, false))
        return STEP_SWITCHED;
    if (!untabled_step_in_go(&walk->untabled, walk->registers, (uint64_t)size,
                             function->switches_stack))
        return STEP_FAILED;
    /* The runtime makes a preempted goroutine look as if it had called this. */
    if (strcmp(function->name, "runtime.asyncPreempt") != 0)
        return STEP_CALLER;
    untabled_undo_go_preemption(&walk->untabled, walk->registers);
    return STEP_INTERRUPTED;
}

static const struct image_function *function_at(struct image *image, link_addr address)
{
    size_t count;
    uint32_t index = image_function_at(image, address);
    return index == NO_INDEX ? NULL : &image_functions(image, &count)[index];
}

static bool is_named(const struct image_function *function, const char *name)
{
    return function && function->symbol && strcmp(function->symbol, name) == 0;
}

static bool step_by_prologue(struct walk *walk, struct image *image,
                             const struct image_function *function, link_addr pc)
{
    size_t size;
    const uint8_t *code =
        function && !function->fragment ? image_bytes_at(image, function->address, &size) : NULL;
    return code && untabled_step_by_prologue(reader_of(walk->unwinder), &walk->untabled,
                                             walk->registers, code, pc - function->address);
}

static bool step_by_frame_pointer(struct walk *walk, bool check)
{
    return untabled_step_by_frame_pointer(&walk->untabled, walk->registers,
                                          frame_sp(walk->registers), check);
}

static bool is_entry_code(const struct image *image, link_addr address)
{
    return image && image_entry(image) && address - image_entry(image) < ENTRY_CODE_SIZE;
}

/* The functions that call main and a thread's routine never return, so their frames have no known
 * size. They are small, though, and the first code of the program or the thread called them. */
static bool is_next_to_root(struct walk *walk)
{
    const struct unwind_target *target = walk->target;
    target_addr slot = frame_sp(walk->registers), pc;
    struct unwind_code code;
    for (size_t i = 0; i < MAX_WORDS_TO_ROOT && read_memory(walk, slot, &pc, sizeof pc);
         i++, slot += sizeof pc)
        if (follows_call(walk, pc) && target->find_code(target->context, pc, &code) &&
            (is_entry_code(code.image, pc - code.bias) ||
             untabled_halts(reader_of(walk->unwinder), code_at(walk, pc))))
            return true;
    return false;
}

/* A fiber from makecontext returns to the first byte of a function. */
static bool starts_fiber(struct walk *walk, const struct unwind_code *code,
                         const struct unwind_frame *frame)
{
    link_addr pc = frame->pc - code->bias;
    const struct image_function *next = frame->interrupted ? NULL : function_at(code->image, pc);
    return next && next->address == pc && !follows_call(walk, frame->pc);
}

/* Each guess counts only if a call precedes the return address that it gives. */
static enum step step_without_tables(struct walk *walk, const struct unwind_code *code,
                                     struct unwind_frame *frame)
{
    struct image *image = code->image;
    link_addr pc = frame->pc - code->bias, address = unwind_frame_address(frame) - code->bias;
    const struct image_function *function = function_at(image, address);
    if (untabled_step_from_signal(&walk->untabled, walk->registers)) {
        frame->interrupted = frame->signal_frame = true;
        return STEP_INTERRUPTED;
    }
    if (is_entry_code(image, address) || is_named(function, "libc_start_main_stage2") ||
        (!frame->interrupted &&
         (is_named(function, "__clone") || untabled_ends_thread(code_at(walk, frame->pc)))))
        return STEP_ROOT;
    if (starts_fiber(walk, code, frame)) {
        frame->interrupted = true;
        return STEP_ROOT;
    }
    if (untabled_step_by_epilogue(reader_of(walk->unwinder), &walk->untabled, walk->registers) ||
        step_by_prologue(walk, image, function, pc))
        return frame_pc(walk->registers) ? STEP_CALLER : STEP_ROOT;
    if (frame->interrupted &&
        untabled_step_from_leaf(&walk->untabled, walk->registers, image_in_plt(image, address)))
        return STEP_CALLER;
    /* A thread at its first instruction still has its parent's frame pointer. */
    if (is_named(function, "clone") || is_named(function, "clone3") ||
        is_named(function, "__clone"))
        return STEP_ROOT;
    if (step_by_frame_pointer(walk, true))
        return STEP_CALLER;
    /* Where calls push nothing, an interrupted function may have a caller that no word shows. */
    return (CALL_STACK_BYTES || !frame->interrupted) && is_next_to_root(walk) ? STEP_ROOT
                                                                              : STEP_FAILED;
}

static enum step step_by_rule(struct walk *walk, const struct frame_rule *rule,
                              struct unwind_frame *frame)
{
    if (rule->outermost)
        return STEP_ROOT;
    frame->signal_frame = rule->signal_frame;
    frame->interrupted |= frame->signal_frame;
    if (!frame_rule_apply(rule, walk->registers, walk->target->read, walk->target->context))
        return STEP_FAILED;
    if (!frame_pc(walk->registers) && !frame->signal_frame)
        return STEP_ROOT;
    return frame->signal_frame ? STEP_INTERRUPTED : STEP_CALLER;
}

/* A trampoline keeps no frame pointer, but is never far from its return. The frame pointer is not
 * checked, since a JIT's interpreter may push return addresses that no call precedes. */
static bool step_in_generated_code(struct walk *walk)
{
    return untabled_step_by_epilogue(reader_of(walk->unwinder), &walk->untabled, walk->registers) ||
           step_by_frame_pointer(walk, false);
}

static enum step step(struct walk *walk, const struct unwind_code *code, struct unwind_frame *frame)
{
    link_addr address = unwind_frame_address(frame) - code->bias;
    if (!code->image)
        return step_in_generated_code(walk) ? STEP_CALLER : STEP_FAILED;
    const struct frame_rule *rule = frame_rules_find(&walk->unwinder->rules, code->image, address);
    if (rule)
        return step_by_rule(walk, rule, frame);
    struct go_function function;
    if (go_function_at(code->image, address, &function))
        return step_in_go(walk, code->image, &function, address);
    return step_without_tables(walk, code, frame);
}

enum unwind_outcome unwind_step(struct unwinder *unwinder, const struct unwind_target *target,
                                struct frame_registers *registers)
{
    struct walk walk = {
        unwinder, target, {&walk, read_memory, code_at, follows_call}, .registers = registers};
    struct unwind_frame frame = {.pc = frame_pc(registers)};
    struct unwind_code code;
    if (!target->find_code(target->context, unwind_frame_address(&frame), &code))
        return UNWIND_FAILED;
    if (code.image && !follows_call(&walk, frame.pc) && starts_fiber(&walk, &code, &frame))
        return UNWIND_ROOT;
    enum step result = step(&walk, &code, &frame);
    /* A return address of 0 ends this stack, but says nothing of the function on others. */
    if (result == STEP_CALLER || (result == STEP_ROOT && !frame_pc(registers)))
        return UNWIND_CALLER;
    return result == STEP_ROOT || frame.signal_frame ? UNWIND_ROOT : UNWIND_FAILED;
}

static bool find_frame_code(const struct unwind_target *target, const struct unwind_frame *frame,
                            struct unwind_code *out)
{
    if (target->find_code(target->context, unwind_frame_address(frame), out))
        return true;
    target->refresh_code(target->context);
    return target->find_code(target->context, unwind_frame_address(frame), out);
}

/* Nothing ran at a wild address, so the stack is as the call left it. */
static enum step step_from_wild_call(struct walk *walk)
{
    return untabled_step_from_leaf(&walk->untabled, walk->registers, false) ? STEP_CALLER
                                                                            : STEP_FAILED;
}

bool unwind(struct unwinder *unwinder, const struct unwind_target *target,
            struct frame_registers *registers, unwind_frames *frames)
{
    struct walk walk = {
        unwinder, target, {&walk, read_memory, code_at, follows_call}, .registers = registers};
    struct unwind_code code = {0};
    struct unwind_frame frame = {.pc = frame_pc(registers), .interrupted = true};
    frames->count = 0;
    bool is_wild = !find_frame_code(target, &frame, &code) && target->knows_all_code;
    for (unsigned switches = 0;;) {
        target_addr sp = frame_sp(registers);
        enum step result = is_wild ? step_from_wild_call(&walk) : step(&walk, &code, &frame);
        array_push(frames, frame);
        if (result == STEP_FAILED || result == STEP_ROOT)
            return result == STEP_ROOT;

        target_addr cfa = frame_sp(registers);
        /* A function such as vfork holds its return address in a register, so it has no frame. */
        bool rises = cfa > sp || (cfa == sp && frame.interrupted);
        if (!rises && (result == STEP_CALLER || ++switches > MAX_STACK_SWITCHES))
            return false;
        frame = (struct unwind_frame){.pc = frame_pc(registers),
                                      .interrupted = result == STEP_INTERRUPTED};
        is_wild = !find_frame_code(target, &frame, &code);
        if (frames->count == UNWIND_MAX_FRAMES ||
            (is_wild && !(frame.interrupted && target->knows_all_code)))
            return false;
        array_last(frames)->cfa = cfa;
    }
}

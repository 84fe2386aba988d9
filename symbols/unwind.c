#include "symbols/unwind.h"

#include <libunwind.h>

#include "base/memory.h"
#include "symbols/frame_rules.h"
#include "symbols/go_table.h"

#define WORD sizeof(target_addr)

/* A lazy PLT entry pushes up to two words before it reaches the loader. */
#define MAX_PLT_WORDS 2

/* Arguments that are pushed for a call make the frame larger than its prologue did. */
#define MAX_PUSHED_ARGUMENTS 6

/* The loader's and musl's first instructions have no FDE, and end within this many bytes. */
#define ENTRY_CODE_SIZE 80

/* How far up the stack a root is looked for, from a frame that never returns. */
#define MAX_WORDS_TO_ROOT 24

/* How often one stack may lead to a lower address: signal stacks and Go's system stack do. */
#define MAX_STACK_SWITCHES 64

enum step {
    STEP_FAILED,
    STEP_ROOT,
    STEP_CALLER,
    STEP_SWITCHED,
    STEP_INTERRUPTED
};

struct unwinder {
    struct frame_rules *rules;
};

struct walk {
    struct frame_rules *rules;
    const struct unwind_target *target;
    struct unwind_registers *registers;
};

struct unwinder *unwinder_create(void)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->rules = frame_rules_create();
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    frame_rules_free(unwinder->rules);
    free(unwinder);
}

static void set_register(struct unwind_registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

struct unwind_registers unwind_registers_of(target_addr pc, target_addr sp)
{
    struct unwind_registers registers = {0};
    set_register(&registers, UNW_REG_IP, pc);
    set_register(&registers, UNW_REG_SP, sp);
    return registers;
}

target_addr unwind_registers_pc(const struct unwind_registers *registers)
{
    return registers->values[UNW_REG_IP];
}

static bool read_word(const struct walk *walk, target_addr address, uint64_t *word)
{
    return walk->target->read(walk->target->context, address, word, WORD);
}

/* Takes the word at `slot` as the return address. With `check`, only if it is one. */
static bool return_through(struct walk *walk, target_addr slot, bool check)
{
    target_addr pc;
    if (!read_word(walk, slot, &pc) ||
        (check && !walk->target->follows_call(walk->target->context, pc)))
        return false;
    set_register(walk->registers, UNW_REG_IP, pc);
    set_register(walk->registers, UNW_REG_SP, slot + WORD);
    return true;
}

static bool follow_frame_pointer(struct walk *walk, target_addr lowest, bool check)
{
    unsigned number = walk->target->frame_pointer;
    target_addr frame = walk->registers->values[number], outer;
    if (!(walk->registers->known >> number & 1) || frame < lowest || frame % WORD ||
        !read_word(walk, frame, &outer) || !return_through(walk, frame + WORD, check))
        return false;
    set_register(walk->registers, number, outer);
    return true;
}

static enum step step_in_go(struct walk *walk, const struct image *image,
                            const struct go_function *function, link_addr address)
{
    /* The scheduler's stack starts anew in these two. */
    if (function->outermost || strcmp(function->name, "runtime.mcall") == 0 ||
        strcmp(function->name, "runtime.morestack") == 0)
        return STEP_ROOT;
    target_addr sp = walk->registers->values[UNW_REG_SP];
    int64_t size = go_frame_size(image, function, address);
    if (size < 0)
        return STEP_FAILED;
    target_addr slot = sp + (uint64_t)size, outer;
    if (function->switches_stack && follow_frame_pointer(walk, 0, false))
        return STEP_SWITCHED;
    if (size && read_word(walk, slot - WORD, &outer))
        set_register(walk->registers, walk->target->frame_pointer, outer);
    if (!return_through(walk, slot, function->switches_stack))
        return STEP_FAILED;
    /* The runtime makes a preempted goroutine look as if it had called this. */
    return strcmp(function->name, "runtime.asyncPreempt") == 0 ? STEP_INTERRUPTED : STEP_CALLER;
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
    uint64_t frame_size, saved_pointer, outer;
    if (!code || !walk->target->read_prologue(walk->target->context, code, pc - function->address,
                                              &frame_size, &saved_pointer))
        return false;
    target_addr slot = walk->registers->values[UNW_REG_SP] + frame_size;
    for (size_t words = 0; !return_through(walk, slot, true); slot += WORD)
        if (!frame_size || words++ == MAX_PUSHED_ARGUMENTS)
            return false;
    if (saved_pointer && read_word(walk, slot - saved_pointer, &outer))
        set_register(walk->registers, walk->target->frame_pointer, outer);
    return true;
}

static bool step_by_epilogue(struct walk *walk, target_addr pc)
{
    const struct unwind_target *target = walk->target;
    const struct unwind_registers *registers = walk->registers;
    unsigned number = target->frame_pointer;
    target_addr pointer = registers->known >> number & 1 ? registers->values[number] : 0;
    target_addr slot, pointer_slot;
    if (!target->find_return(target->context, pc, registers->values[UNW_REG_SP], pointer, &slot,
                             &pointer_slot))
        return false;
    if (pointer_slot && read_word(walk, pointer_slot, &pointer))
        set_register(walk->registers, number, pointer);
    return return_through(walk, slot, false);
}

static bool is_entry_code(const struct image *image, link_addr address)
{
    return image && image_entry(image) && address - image_entry(image) < ENTRY_CODE_SIZE;
}

/* The functions that call main and a thread's routine never return, so their frames have no known
 * size. They are small, though, and the first code of the program or the thread called them. */
static bool is_next_to_root(const struct walk *walk)
{
    const struct unwind_target *target = walk->target;
    target_addr sp = walk->registers->values[UNW_REG_SP], pc;
    struct unwind_code code;
    for (size_t i = 0; i < MAX_WORDS_TO_ROOT && read_word(walk, sp + i * WORD, &pc); i++)
        if (target->follows_call(target->context, pc) &&
            target->find_code(target->context, pc, &code) &&
            (is_entry_code(code.image, pc - code.bias) || target->halts(target->context, pc)))
            return true;
    return false;
}

/* Each guess counts only if a call precedes the return address that it gives. */
static enum step step_without_tables(struct walk *walk, const struct unwind_code *code,
                                     struct unwind_frame *frame)
{
    struct image *image = code->image;
    link_addr pc = frame->pc - code->bias, address = unwind_frame_address(frame) - code->bias;
    const struct image_function *function = function_at(image, address);
    if (walk->target->leave_signal_frame(walk->target->context, frame->pc,
                                         walk->registers->values[UNW_REG_SP],
                                         walk->registers->values)) {
        walk->registers->known = (UINT64_C(1) << walk->target->register_count) - 1;
        frame->interrupted = frame->signal_frame = true;
        return STEP_INTERRUPTED;
    }
    if (is_entry_code(image, address) || is_named(function, "libc_start_main_stage2") ||
        (is_named(function, "__clone") && !frame->interrupted))
        return STEP_ROOT;
    /* A fiber from makecontext returns to the first byte of a function. */
    const struct image_function *next = frame->interrupted ? NULL : function_at(image, pc);
    if (next && next->address == pc &&
        !walk->target->follows_call(walk->target->context, frame->pc)) {
        frame->interrupted = true;
        return STEP_ROOT;
    }
    if (step_by_epilogue(walk, frame->pc) || step_by_prologue(walk, image, function, pc))
        return STEP_CALLER;

    target_addr sp = walk->registers->values[UNW_REG_SP];
    size_t most = image_in_plt(image, address) ? MAX_PLT_WORDS : 0;
    for (size_t words = 0; frame->interrupted && words <= most; words++)
        if (return_through(walk, sp + words * WORD, true))
            return STEP_CALLER;
    /* A thread at its first instruction still has its parent's frame pointer. */
    if (is_named(function, "clone") || is_named(function, "clone3") ||
        is_named(function, "__clone"))
        return STEP_ROOT;
    if (follow_frame_pointer(walk, sp, true))
        return STEP_CALLER;
    return is_next_to_root(walk) ? STEP_ROOT : STEP_FAILED;
}

static enum step step(struct walk *walk, const struct unwind_code *code, struct unwind_frame *frame)
{
    link_addr address = unwind_frame_address(frame) - code->bias;
    /* A JIT's interpreter may push return addresses that no call precedes. */
    if (!code->image)
        return follow_frame_pointer(walk, walk->registers->values[UNW_REG_SP], false) ? STEP_CALLER
                                                                                      : STEP_FAILED;
    const struct frame_rule *rule = frame_rules_find(walk->rules, code->image, address);
    if (rule->outermost)
        return STEP_ROOT;
    if (rule->fde) {
        frame->signal_frame = rule->fde->signal_frame;
        frame->interrupted |= frame->signal_frame;
        if (!frame_rules_apply(walk->rules, rule, walk->target, walk->registers))
            return STEP_FAILED;
        if (!walk->registers->values[UNW_REG_IP])
            return STEP_ROOT;
        return frame->signal_frame ? STEP_INTERRUPTED : STEP_CALLER;
    }
    struct go_function function;
    if (go_function_at(code->image, address, &function))
        return step_in_go(walk, code->image, &function, address);
    return step_without_tables(walk, code, frame);
}

bool unwind(struct unwinder *unwinder, const struct unwind_target *target,
            struct unwind_registers *registers, unwind_frames *frames)
{
    struct walk walk = {unwinder->rules, target, registers};
    struct unwind_code code = {0};
    struct unwind_frame frame = {.pc = registers->values[UNW_REG_IP], .interrupted = true};
    frames->count = 0;
    target->find_code(target->context, frame.pc, &code);
    for (unsigned switches = 0;;) {
        target_addr sp = registers->values[UNW_REG_SP];
        enum step result = step(&walk, &code, &frame);
        array_push(frames, frame);
        if (result == STEP_FAILED || result == STEP_ROOT)
            return result == STEP_ROOT;

        target_addr cfa = registers->values[UNW_REG_SP];
        /* A function such as vfork holds its return address in a register, so it has no frame. */
        bool rises = cfa > sp || (cfa == sp && frame.interrupted);
        if (!rises && (result == STEP_CALLER || ++switches > MAX_STACK_SWITCHES))
            return false;
        frame = (struct unwind_frame){.pc = registers->values[UNW_REG_IP],
                                      .interrupted = result == STEP_INTERRUPTED};
        if (frames->count == UNWIND_MAX_FRAMES ||
            !target->find_code(target->context, unwind_frame_address(&frame), &code))
            return false;
        array_last(frames)->cfa = cfa;
    }
}

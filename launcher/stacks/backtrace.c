#include "launcher/stacks/backtrace.h"

#include "arch/untabled.h"
#include "base/clock.h"
#include "launcher/modules/mapped_module.h"
#include "launcher/target/continuation.h"

#define DEFAULT_COPY_SIZE (UINT64_C(16) << 10)
#define MAX_COPY_SIZE (UINT64_C(256) << 10)
#define MAX_STACK_SIZE (UINT64_C(8) << 20)

/* Reading the list of mappings takes at most one part in this many of the time: when an address is
 * in none of them or in a library that has been replaced, and otherwise. */
#define REFRESH_SHARE_ON_MISS 20
#define REFRESH_SHARE 1000

void backtrace_free(struct backtrace *backtrace)
{
    if (backtrace->unwinder)
        unwinder_free(backtrace->unwinder);
    if (backtrace->prologues)
        prologue_reader_free(TAKE(backtrace->prologues));
    if (backtrace->untabled)
        untabled_reader_free(TAKE(backtrace->untabled));
    array_free(&backtrace->frames);
    array_free(&backtrace->copy);
    backtrace->unwinder = NULL;
}

static void copy_stack(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                       target_addr sp, target_addr stack_top)
{
    uint64_t size = stack_top - sp < MAX_STACK_SIZE ? stack_top - sp : DEFAULT_COPY_SIZE;
    /* An epilogue's rules still name the registers that it has popped. */
    size = (size < MAX_COPY_SIZE ? size : MAX_COPY_SIZE) + RED_ZONE;
    backtrace->code = code;
    backtrace->tid = tid;
    backtrace->page_address = 0;
    backtrace->copied_from = sp - RED_ZONE;
    backtrace->copy.count = 0;
    array_reserve(&backtrace->copy, size);
    backtrace->copy.count =
        space_read_some(code->space, backtrace->copied_from, backtrace->copy.items, size);
}

void backtrace_copy(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                    const struct registers *registers, target_addr stack_top)
{
    struct registers shown = *registers;
    target_addr pc = registers_pc(registers), sp = registers_sp(registers);
    continuation_show_origin(code->space, &pc, &sp);
    registers_set_pc(&shown, pc);
    registers_set_sp(&shown, sp);
    frame_dwarf_registers(&shown, backtrace->registers.values);
    backtrace->registers.known = (UINT64_C(1) << DWARF_REGISTER_COUNT) - 1;
    copy_stack(backtrace, code, tid, sp, stack_top);
}

void backtrace_copy_blocked(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                            target_addr pc, target_addr sp, target_addr stack_top)
{
    continuation_show_origin(code->space, &pc, &sp);
    backtrace->registers = unwind_registers_of(pc, sp);
    copy_stack(backtrace, code, tid, sp, stack_top);
}

static bool read_stack(void *context, target_addr address, void *out, size_t size)
{
    struct backtrace *backtrace = context;
    uint64_t offset = address - backtrace->copied_from;
    if (offset < backtrace->copy.count && size <= backtrace->copy.count - offset) {
        memcpy(out, backtrace->copy.items + offset, size);
        return true;
    }
    offset = address % sizeof backtrace->page;
    target_addr page = address - offset;
    if (!page || offset + size > sizeof backtrace->page)
        return space_read(backtrace->code->space, address, out, size);
    if (page != backtrace->page_address) {
        bool found =
            space_read(backtrace->code->space, page, backtrace->page, sizeof backtrace->page);
        backtrace->page_address = found ? page : 0;
        if (!found)
            return false;
    }
    memcpy(out, backtrace->page + offset, size);
    return true;
}

static bool find_code(void *context, target_addr address, struct unwind_code *out)
{
    struct backtrace *backtrace = context;
    const struct mapping *mapping = code_map_find(backtrace->code, address);
    if (!mapping) {
        code_map_refresh_sparingly(backtrace->code, backtrace->tid, REFRESH_SHARE_ON_MISS);
        mapping = code_map_find(backtrace->code, address);
    }
    if (mapping)
        *out = (struct unwind_code){mapping->module ? mapping->module->image : NULL, mapping->bias};
    return mapping;
}

static bool follows_call(void *context, target_addr address)
{
    struct backtrace *backtrace = context;
    const struct mapping *mapping = code_map_find(backtrace->code, address - 1);
    uint8_t code[8];
    if (!mapping)
        return false;
    if (!mapping->module)
        return space_read(backtrace->code->space, address - sizeof code, code, sizeof code) &&
               frame_ends_in_call(code);
    /* From the file, since a probe may have replaced the bytes. */
    size_t size;
    const uint8_t *bytes =
        image_bytes_at(mapping->module->image, address - mapping->bias - sizeof code, &size);
    return size >= sizeof code && frame_ends_in_call(bytes);
}

static bool read_prologue(void *context, const uint8_t *code, size_t size, uint64_t *frame_size,
                          uint64_t *saved_pointer)
{
    struct backtrace *backtrace = context;
    if (!backtrace->prologues)
        backtrace->prologues = prologue_reader_new();
    return prologue_read(backtrace->prologues, code, size, frame_size, saved_pointer);
}

/* From the file, since a probe may have replaced the bytes. Empty for generated code. */
static struct code_position code_at(const struct backtrace *backtrace, target_addr pc)
{
    const struct mapping *mapping = code_map_find(backtrace->code, pc);
    size_t count = 0;
    const struct image_segment *segment =
        mapping && mapping->module ? image_segments(mapping->module->image, &count) : NULL;
    for (; count--; segment++) {
        size_t offset = pc - mapping->bias - segment->address;
        if (offset < segment->file_size)
            return (struct code_position){segment->bytes, segment->file_size, offset};
    }
    return (struct code_position){0};
}

static struct untabled_reader *untabled_reader_of(struct backtrace *backtrace)
{
    if (!backtrace->untabled)
        backtrace->untabled = untabled_reader_new();
    return backtrace->untabled;
}

static bool find_return(void *context, target_addr pc, target_addr sp, target_addr frame_pointer,
                        target_addr *slot, target_addr *pointer_slot)
{
    struct untabled_reader *reader = untabled_reader_of(context);
    untabled_start(reader, code_at(context, pc), sp, frame_pointer);
    for (struct frame_slots slots; untabled_next_return(reader, &slots);) {
        target_addr caller;
        if (read_stack(context, slots.return_address, &caller, sizeof caller) &&
            (follows_call(context, caller) ||
             untabled_returns_from_signal(code_at(context, caller)))) {
            *slot = slots.return_address;
            *pointer_slot = slots.frame_pointer;
            return true;
        }
    }
    return false;
}

static bool halts(void *context, target_addr pc)
{
    return untabled_halts(untabled_reader_of(context), code_at(context, pc));
}

static bool leave_signal_frame(void *context, target_addr pc, target_addr sp, uint64_t *values)
{
    return untabled_returns_from_signal(code_at(context, pc)) &&
           untabled_interrupted_registers(sp, read_stack, context, values);
}

bool backtrace_unwind(struct backtrace *backtrace)
{
    if (!backtrace->unwinder)
        backtrace->unwinder = unwinder_create();
    const struct mapping *running =
        code_map_find(backtrace->code, unwind_registers_pc(&backtrace->registers));
    bool is_stale = running && mapped_module_was_replaced(backtrace->code, running);
    code_map_refresh_sparingly(backtrace->code, backtrace->tid,
                               is_stale ? REFRESH_SHARE_ON_MISS : REFRESH_SHARE);
    struct unwind_target target = {
        .context = backtrace,
        .read = read_stack,
        .find_code = find_code,
        .follows_call = follows_call,
        .read_prologue = read_prologue,
        .find_return = find_return,
        .halts = halts,
        .leave_signal_frame = leave_signal_frame,
        .register_count = DWARF_REGISTER_COUNT,
        .frame_pointer = DWARF_FRAME_POINTER,
    };
    return unwind(backtrace->unwinder, &target, &backtrace->registers, &backtrace->frames);
}

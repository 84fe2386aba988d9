#include "launcher/stacks/backtrace.h"

#include "base/clock.h"
#include "launcher/modules/mapped_module.h"
#include "launcher/target/continuation.h"
#include "symbols/eh_frame.h"
#include "symbols/unwind_ptrace.h"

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
    ptrace_unwinder_free(TAKE(backtrace->ptrace_unwinder));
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
    backtrace->registers = frame_registers_of(&shown);
    copy_stack(backtrace, code, tid, sp, stack_top);
}

void backtrace_copy_blocked(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                            target_addr pc, target_addr sp, target_addr stack_top)
{
    continuation_show_origin(code->space, &pc, &sp);
    backtrace->registers = frame_registers_at(pc, sp);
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
    if (mapping)
        *out = (struct unwind_code){mapping->module ? mapping->module->image : NULL, mapping->bias};
    return mapping;
}

static void refresh_code(void *context)
{
    struct backtrace *backtrace = context;
    code_map_refresh_sparingly(backtrace->code, backtrace->tid, REFRESH_SHARE_ON_MISS);
}

static struct unwinder *unwinder_of(struct backtrace *backtrace)
{
    if (!backtrace->unwinder)
        backtrace->unwinder = unwinder_create();
    return backtrace->unwinder;
}

static bool unwind_copy(struct backtrace *backtrace, bool knows_all_code)
{
    struct unwind_target target = {backtrace, read_stack, find_code, refresh_code, knows_all_code};
    return unwind(unwinder_of(backtrace), &target, &backtrace->registers, &backtrace->frames);
}

bool backtrace_step(struct backtrace *backtrace)
{
    struct unwind_target target = {backtrace, read_stack, find_code, refresh_code, false};
    return unwind_step(unwinder_of(backtrace), &target, &backtrace->registers) == UNWIND_CALLER;
}

bool backtrace_unwind(struct backtrace *backtrace)
{
    const struct mapping *running = code_map_find(backtrace->code, frame_pc(&backtrace->registers));
    bool is_stale = running && mapped_module_was_replaced(backtrace->code, running);
    code_map_refresh_sparingly(backtrace->code, backtrace->tid,
                               is_stale ? REFRESH_SHARE_ON_MISS : REFRESH_SHARE);
    return unwind_copy(backtrace, false);
}

static bool ends_in_code_with_table(struct backtrace *backtrace)
{
    target_addr address = unwind_frame_address(array_last(&backtrace->frames));
    struct unwind_code code;
    return find_code(backtrace, address, &code) && code.image &&
           eh_frame_fde_at(code.image, address - code.bias);
}

/* Leaves `frames` as they were unless it gets to the root. */
static bool ask_libunwind(struct backtrace *backtrace)
{
    if (!backtrace->ptrace_unwinder)
        backtrace->ptrace_unwinder = ptrace_unwinder_create();
    struct unwind_target target = {backtrace, read_stack, find_code, refresh_code, false};
    AUTO_ARRAY unwind_frames frames = {0};
    if (!unwind_ptrace(backtrace->ptrace_unwinder, backtrace->tid, &target, &frames))
        return false;
    backtrace->frames.count = 0;
    array_append(&backtrace->frames, frames.items, frames.count);
    return true;
}

/* libunwind-ptrace takes milliseconds, which is more than the whole pause of an attach. So it is
 * asked only where it may know better. */
bool backtrace_of_stopped(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                          const struct registers *registers)
{
    backtrace_copy(backtrace, code, tid, registers, 0);
    return backtrace_unwind(backtrace) ||
           (ends_in_code_with_table(backtrace) && ask_libunwind(backtrace));
}

bool backtrace_of_crashed(struct backtrace *backtrace, struct code_map *code, tid_t tid,
                          const struct registers *registers)
{
    backtrace_copy(backtrace, code, tid, registers, 0);
    return ask_libunwind(backtrace) || unwind_copy(backtrace, true);
}

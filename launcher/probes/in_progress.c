#include "launcher/probes/in_progress.h"

#include "arch/signal_frame.h"
#include "launcher/probes/signal_delivery.h"
#include "launcher/replay/clock.h"

static const unwind_frames *unwind_thread(struct probed_thread *thread, struct backtrace *backtrace)
{
    backtrace_of_stopped(backtrace, thread->space->code, thread->target->tid,
                         thread_registers(thread->target));
    return &backtrace->frames;
}

static target_addr signal_frame_of(struct probed_thread *thread, const unwind_frames *frames,
                                   size_t index)
{
    target_addr sp =
        index ? frames->items[index - 1].cfa : registers_sp(thread_registers(thread->target));
    return signal_frame_below(sp);
}

/* A function's first patch is its entry probe. */
static bool will_log_entry(const struct probed_space *space, target_addr pc)
{
    const struct placed_plan *placed = probed_space_plan_at(space, pc);
    struct image *image = code_map_find(space->code, pc)->module->image;
    size_t count;
    const struct image_function *function =
        &image_functions(image, &count)[image_function_at(image, pc - placed->bias)];
    size_t before = array_count_up_to(&placed->plan->patches, address, function->address - 1);
    return !function->fragment && before < placed->plan->patches.count &&
           pc - placed->bias <= placed->plan->patches.items[before].address;
}

static uint32_t probed_id_at(const struct probed_thread *thread, target_addr address)
{
    return probed_space_plan_at(thread->space, address)
               ? shadow_probed_id_at(thread->events->shadow, address)
               : NO_INDEX;
}

static void adopt_call(struct probed_thread *thread, const struct unwind_frame *frame,
                       target_addr site)
{
    const struct probed_space *space = thread->space;
    target_addr address = unwind_frame_address(frame);
    uint32_t id = probed_id_at(thread, address);
    /* An inferred frame calls code without probes only if it will never return. CALL_FINAL or
     * LAND_FOR_GOOD would have said so, but was due before the probes came. */
    if (id == NO_INDEX)
        shadow_keep_top(thread->events->shadow);
    if (id == NO_INDEX || image_is_go(code_map_find(space->code, address)->module->image))
        return;
    if (!frame->interrupted || !will_log_entry(space, frame->pc))
        shadow_adopt_call(thread->events->shadow, id, frame->cfa - RETURN_SLOT_BYTES, site);
}

static void adopt_handler(struct probed_thread *thread, target_addr frame)
{
    struct delivery handler = {.frame = frame, .counted_twice = NO_INDEX};
    if (space_read(thread->space->target, frame + SIGNAL_FRAME_PC, &handler.pc, sizeof handler.pc))
        delivery_follow_handler(thread, handler);
}

static void move_into_stub(void *space, struct registers *registers)
{
    target_addr moved = probed_space_displaced_to(space, registers_pc(registers));
    if (moved)
        registers_set_pc(registers, moved);
}

void in_progress_adopt(struct probed_thread *thread, struct backtrace *backtrace)
{
    const unwind_frames *frames = unwind_thread(thread, backtrace);
    thread->handlers.count = 0;
    if (thread->events->shadow)
        shadow_advance_to(thread->events->shadow, thread->events->stopped_at);
    for (size_t i = frames->count; i--;) {
        if (frames->items[i].signal_frame)
            adopt_handler(thread, signal_frame_of(thread, frames, i));
        else if (thread->events->shadow && i + 1 < frames->count)
            adopt_call(thread, &frames->items[i], frames->items[i + 1].pc);
    }
    move_into_stub(thread->space, thread_change_registers(thread->target));
    thread_write_registers(thread->target);
}

void in_progress_move_contexts(struct probed_space *space)
{
    contexts_move(space->target, move_into_stub, space);
    space->knows_displaced = true; /* A copy in a form of the program's own is not found. */
}

void in_progress_infer_returns(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    if (!thread->events->shadow || !thread_is_stopped(thread->target))
        return;
    drain_thread(thread->events);
    struct registers registers = *thread_registers(thread->target);
    target_addr pc = registers_pc(&registers);
    const struct placed_plan *placed = probed_space_stub_at(space, pc);
    struct stub_departure departure = {.stage = STUB_IN_CALL};
    if (!registers_sp(&registers) ||
        (placed && !stub_leave(placed, &registers, space_reader, space->target, false, &departure)))
        return;
    if (!placed && probed_id_at(thread, pc) != NO_INDEX && will_log_entry(space, pc))
        departure.stage = STUB_BEFORE_ENTRY;

    target_addr sp = registers_sp(&registers);
    pc = registers_pc(&registers);
    if (departure.stage == STUB_IN_CALL)
        shadow_infer_returns(thread->events->shadow, pc,
                             shadow_running_sp(thread->events->shadow, pc, sp));
    else if (departure.stage == STUB_BEFORE_ENTRY)
        shadow_infer_returns(thread->events->shadow,
                             stub_return_address(&registers, space_reader, space->target) - 1,
                             sp + CALL_STACK_BYTES);
}

void in_progress_end_inferred(struct probed_thread *thread)
{
    drain_thread(thread->events);
    if (thread->events->shadow)
        shadow_pop_inferred(thread->events->shadow);
}

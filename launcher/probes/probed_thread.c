#include "launcher/probes/probed_thread.h"

#include "launcher/probes/added_memory.h"
#include "launcher/probes/in_progress.h"

void probed_thread_init(struct probed_thread *thread, struct thread *target,
                        struct probed_space *space)
{
    *thread = (struct probed_thread){
        .target = target, .space = space, .events = drain_add_thread(space->prober->drain, target)};
    DL_APPEND(space->threads, thread);
}

void probed_thread_disconnect(struct probed_thread *thread)
{
    if (thread->counters)
        thread_counters_close(TAKE(thread->counters));
    thread->counter_bytes = 0;
    drain_disconnect(thread->events);
}

void probed_thread_end(struct probed_thread *thread)
{
    struct ring *ring = thread->events->ring;
    in_progress_infer_returns(thread);
    added_memory_note_misses(thread->space);
    probed_thread_disconnect(thread);
    if (ring)
        arena_restore_ring(ring);
    DL_DELETE(thread->space->threads, thread);
}

void probed_thread_free(struct probed_thread *thread)
{
    array_free(&thread->handlers);
    free(thread->events);
}

void probed_thread_inherit(struct probed_thread *child, const struct probed_thread *parent)
{
    array_copy(&child->handlers, &parent->handlers);
    child->unfollowed = parent->unfollowed;
    if (parent->events->shadow && !child->target->process->unwanted)
        drain_inherit(child->events, parent->events, child->space->replay);
}

void probed_thread_connect(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    struct thread_events *events = thread->events;
    struct registers *registers = thread_change_registers(thread->target);
    bool is_wanted = space->change.kind != CHANGE_DETACH && !thread->target->process->unwanted;
    if (is_wanted && space->prober->scope->counts_only && !space->counters)
        recording_mark_incomplete(space->prober->writer,
                                  "The calls of some processes were not counted: more were alive "
                                  "at once than there is memory for.");
    else if (is_wanted)
        drain_connect(events, space->arena, space->replay, registers_sp(registers));
    if (events->ring && space->counters)
        thread->counters =
            thread_counters_open(space->counters, events->ring, thread->target->record);
    thread->counter_bytes = space->arena->counter_bytes;
    registers_set_ring(registers,
                       events->ring ? events->ring->address : arena_discarding_ring(space->arena));
}

void probed_thread_fit_counters(struct probed_thread *thread)
{
    if (!probed_thread_lacks_counters(thread))
        return;
    /* An io_uring worker runs no stub. With a lost ring register, stubs fault before they count. */
    if (!registers_pc(thread_registers(thread->target)) ||
        probed_thread_has_lost_ring_register(thread)) {
        thread->counter_bytes = 0;
        return;
    }
    probed_thread_settle_in_stub(thread, false);
    struct jump_note jump = thread_counters_note(thread->counters);
    probed_thread_disconnect(thread);
    probed_thread_connect(thread);
    thread_counters_set_note(thread->counters, jump);
}

/* io_uring's workers run no code of the program, and keep the ring of the thread that made them. */
bool probed_thread_has_lost_ring_register(struct probed_thread *thread)
{
    const struct arena *arena = thread->space->arena;
    const struct registers *registers = thread_registers(thread->target);
    target_addr ring = registers_ring(registers);
    return registers_pc(registers) && ring && !(arena && ring - arena->address < arena->size);
}

bool probed_thread_yields_ring_register(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    if (!probed_thread_has_lost_ring_register(thread) &&
        registers_ring(thread_registers(thread->target)))
        return false;
    /* Calls are lost even if a detach is pending already. */
    pending_change_set(space, CHANGE_WITHDRAW);
    AUTO_FREE char *why = memory_format(
        "Counting stopped when %s began to use the " RING_REGISTER_NAME " that probes need.",
        space->code->executable->path);
    recording_mark_incomplete(space->prober->writer, why);
    return true;
}

bool probed_thread_is_logging(struct probed_thread *thread)
{
    struct registers registers = *thread_registers(thread->target);
    const struct placed_plan *placed =
        probed_space_stub_at(thread->space, registers_pc(&registers));
    return placed && !stub_show_original(placed, &registers) &&
           !ring_keeps_waiting(thread->events->ring);
}

bool probed_thread_leave_stub(struct probed_thread *thread, bool answered,
                              struct stub_departure *departure)
{
    struct probed_space *space = thread->space;
    const struct placed_plan *placed =
        probed_space_stub_at(space, registers_pc(thread_registers(thread->target)));
    if (!placed || !stub_leave(placed, thread_change_registers(thread->target), space_reader,
                               space->target, answered, departure))
        return false;
    if (departure->leaves_note &&
        thread_counters_note(thread->counters).stack ==
            event_stack_for(registers_sp(thread_registers(thread->target))))
        thread_counters_set_note(thread->counters, (struct jump_note){0});
    drain_and_reset(thread->events);
    return true;
}

bool probed_thread_settle_in_stub(struct probed_thread *thread, bool answered)
{
    struct stub_departure departure;
    bool left = probed_thread_leave_stub(thread, answered, &departure);
    if (left)
        registers_set_pc(thread_change_registers(thread->target), departure.resume);
    return left;
}

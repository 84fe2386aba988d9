#include "launcher/control/tracer.h"

#include "launcher/modules/code_map.h"
#include "launcher/restart/restart.h"

struct thread *tracer_find(const struct tracer *tracer, tid_t tid)
{
    struct thread *thread;
    HASH_FIND(hh, tracer->threads, &tid, sizeof tid, thread);
    return thread;
}

static void record_mapping(struct tracer *tracer, const struct process *process,
                           struct module *module, target_addr bias, bool unprobed)
{
    FEATURES_CALL(&tracer->features, mapping_recorded, module);
    recording_add_mapping(
        tracer->modules.writer,
        &(struct mapping_record){process->record, module_record(&tracer->modules, module), bias,
                                 unprobed, module == process->space->code->executable});
}

void tracer_record_plantings(struct tracer *tracer, const struct process *process)
{
    array_each(planting, &process->space->plantings)
        if (planting->placed.plan && planting->state == PLANTING_PATCHED &&
            planting->recorded_for != process->record + 1) {
            record_mapping(tracer, process, planting->module, planting->placed.bias, false);
            planting->recorded_for = process->record + 1;
        }
}

/* Only by now is it known which modules never got probes, and which of them the recording needs. */
static void record_other_mappings(struct tracer *tracer, const struct process *process)
{
    array_each(mapping, &process->space->code->mappings) {
        const struct planting *planting = space_planting_of(process->space, mapping);
        if (mapping->module && mapping->module->record != NO_INDEX &&
            !(planting && planting->recorded_for))
            record_mapping(tracer, process, mapping->module, mapping->bias,
                           mapping->module->plan.plan != NULL);
    }
}

struct process *tracer_add_process(struct tracer *tracer, pid_t pid, pid_t parent_pid,
                                   struct space *space, const char *command)
{
    struct process *process = NEW(struct process);
    process->pid = pid;
    process->parent_pid = parent_pid;
    process->attached = tracer->attached;
    process->space = space;
    process->command = memory_string(command);
    uint32_t executable = space->code->executable
                              ? module_record(&tracer->modules, space->code->executable)
                              : NO_INDEX;
    process->record = recording_add_process(
        tracer->modules.writer, &(struct process_record){pid, parent_pid, executable, command});
    tracer_record_plantings(tracer, process);
    FEATURES_CALL(&tracer->features, process_added, process, space->code);
    return process;
}

struct thread *tracer_add_thread(struct tracer *tracer, struct process *process, tid_t tid,
                                 enum thread_state state)
{
    struct thread *thread = NEW(struct thread);
    thread->tid = tid;
    thread->process = process;
    thread->state = state;
    thread->activity = activity_of(process->pid, tid);
    thread->events = drain_add_thread(&tracer->drain, thread);
    delays_start(thread);
    process->thread_count++;
    space_memory_add_thread(process->space->memory, thread);

    const char *path =
        process->space->code->executable ? process->space->code->executable->path : "";
    thread->record = recording_add_thread(
        tracer->modules.writer, &(struct thread_record){process->record, tid, basename(path)});
    HASH_ADD(hh, tracer->threads, tid, sizeof tid, thread);
    FEATURES_CALL(&tracer->features, thread_added, thread->events);
    if (state == THREAD_RUNNING)
        restart_at_seize(thread);
    return thread;
}

/* io_uring's workers run no code of the program, and keep the ring of the thread that made them. */
bool tracer_finds_ring_register_taken(struct thread *thread)
{
    const struct arena *arena = thread->process->space->arena;
    const struct registers *registers = thread_registers(thread);
    target_addr ring = registers_ring(registers);
    return registers_pc(registers) && ring && !(arena && ring - arena->address < arena->size);
}

bool tracer_yields_ring_register(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    /* A program that is done with the register may clear it. */
    if (!tracer_finds_ring_register_taken(thread) && registers_ring(thread_registers(thread)))
        return false;
    if (space->fate != SPACE_DETACHED)
        space->fate = SPACE_UNPROBED;
    tracer->parking = true;
    AUTO_FREE char *why = memory_format(
        "Counting stopped when %s began to use the segment register that probes need.",
        space->code->executable->path);
    recording_mark_incomplete(tracer->modules.writer, why);
    return true;
}

void tracer_connect(struct tracer *tracer, struct thread *thread, target_addr stack)
{
    struct space *space = thread->process->space;
    if (!space->probed)
        return;
    struct thread_events *events = thread->events;
    if (space->fate != SPACE_DETACHED && !thread->process->unwanted)
        drain_connect(events, space->arena, space->replay, stack);
    registers_set_ring(thread_change_registers(thread),
                       events->ring ? events->ring->address : arena_discarding_ring(space->arena));
    if (events->shadow)
        FEATURES_CALL(&tracer->features, thread_connected, events);
}

void tracer_end_thread(struct tracer *tracer, struct thread *thread)
{
    if (thread->state == THREAD_EXITING)
        return;
    FEATURES_CALL(&tracer->features, thread_ended, thread->events);
    struct ring *ring = thread->events->ring;
    drain_disconnect(thread->events);
    if (ring)
        arena_restore_ring(ring);
    restart_free(thread);
    activity_close(&thread->activity);
    space_memory_remove_thread(thread->process->space->memory, thread);
    thread_transition(thread, THREAD_EVENT_END);
}

void tracer_remove_thread(struct tracer *tracer, struct thread *thread)
{
    tracer_end_thread(tracer, thread);
    HASH_DEL(tracer->threads, thread);
    struct process *process = thread->process;
    array_free(&thread->handlers);
    free(thread->storm);
    free(thread->events);
    free(thread);
    if (--process->thread_count)
        return;
    record_other_mappings(tracer, process);
    FEATURES_CALL(&tracer->features, process_removed, process);
    space_release(process->space);
    free(process->command);
    free(process);
}

void tracer_mark_detached(struct tracer *tracer)
{
    if (tracer->detaching_because)
        recording_mark_incomplete(tracer->modules.writer, TAKE(tracer->detaching_because));
}

void tracer_checkpoint(struct tracer *tracer)
{
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        drain_thread(thread->events);
    for (struct thread *thread = tracer->threads; thread; thread = thread->hh.next)
        if (thread->events->shadow)
            shadow_checkpoint(thread->events->shadow);
    FEATURES_CALL(&tracer->features, checkpoint);
}

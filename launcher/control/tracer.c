#include "launcher/control/tracer.h"

#include <sys/ptrace.h>

#include "launcher/transparency/guards.h"

struct task *tracer_find(const struct tracer *tracer, tid_t tid)
{
    struct task *task;
    HASH_FIND(hh, tracer->tasks, &tid, sizeof tid, task);
    return task;
}

static void record_mapping(struct tracer *tracer, const struct traced_process *process,
                           struct module *module, target_addr bias, bool unprobed)
{
    FEATURES_CALL(&tracer->features, mapping_recorded, module);
    recording_add_mapping(
        tracer->writer,
        &(struct mapping_record){process->target.record, module_record(&tracer->modules, module),
                                 bias, unprobed, module == process->space->code->executable});
}

void tracer_record_probed_modules(struct tracer *tracer, const struct traced_process *process)
{
    array_each(probed, &process->space->modules)
        if (probed->placed.plan && probed->state == PROBES_PATCHED &&
            probed->recorded_for != process->target.record + 1) {
            record_mapping(tracer, process, probed->module, probed->placed.bias, false);
            probed->recorded_for = process->target.record + 1;
        }
}

/* Only when a process ends is it known which of its modules never got probes, and which of those
 * the recording needs. */
static void record_other_modules(struct tracer *tracer, const struct traced_process *process)
{
    array_each(mapping, &process->space->code->mappings) {
        const struct probed_module *probed = probed_space_module_of(process->space, mapping);
        if (mapping->module && mapping->module->record != NO_INDEX &&
            !(probed && probed->recorded_for))
            record_mapping(tracer, process, mapping->module, mapping->bias,
                           mapping->module->plan.plan != NULL);
    }
}

struct traced_process *tracer_add_process(struct tracer *tracer, pid_t pid, pid_t parent_pid,
                                          struct probed_space *space, const char *command)
{
    uint32_t executable = space->code->executable
                              ? module_record(&tracer->modules, space->code->executable)
                              : NO_INDEX;
    struct traced_process *process = NEW(struct traced_process);
    process->space = space;
    process->target = (struct process){
        .pid = pid,
        .parent_pid = parent_pid,
        .record = recording_add_process(
            tracer->writer, &(struct process_record){pid, parent_pid, executable, command}),
        .attached = tracer->attached,
        .space = space->target,
        .command = memory_string(command),
    };
    tracer_record_probed_modules(tracer, process);
    FEATURES_CALL(&tracer->features, process_added, &process->target, space->code);
    return process;
}

static void remove_process(struct tracer *tracer, struct traced_process *process)
{
    record_other_modules(tracer, process);
    FEATURES_CALL(&tracer->features, process_removed, &process->target);
    probed_space_release(process->space);
    free(process->target.command);
    free(process);
}

struct task *tracer_add_task(struct tracer *tracer, struct traced_process *process, tid_t tid,
                             enum thread_state state)
{
    struct task *task = NEW(struct task);
    task->process = process;
    thread_init(&task->thread, &process->target, tid, state);
    task->restart = restart_create(&task->thread);
    probed_thread_init(&task->probed, &task->thread, process->space);
    guards_init(&task->guarded, &task->probed, &process->trap);

    const struct module *executable = process->space->code->executable;
    task->thread.record = recording_add_thread(
        tracer->writer, &(struct thread_record){process->target.record, tid,
                                                executable ? basename(executable->path) : ""});
    HASH_ADD(hh, tracer->tasks, thread.tid, sizeof tid, task);
    FEATURES_CALL(&tracer->features, thread_added, &task->probed);
    if (state == THREAD_RUNNING)
        restart_at_seize(task->restart);
    return task;
}

void tracer_end_task(struct tracer *tracer, struct task *task)
{
    if (task->thread.state == THREAD_EXITING)
        return;
    FEATURES_CALL(&tracer->features, thread_ended, task->probed.events);
    probed_thread_end(&task->probed);
    restart_at_end(task->restart);
    thread_end(&task->thread);
}

void tracer_remove_task(struct tracer *tracer, struct task *task)
{
    tracer_end_task(tracer, task);
    HASH_DEL(tracer->tasks, task);
    struct traced_process *process = task->process;
    guards_free(&task->guarded);
    probed_thread_free(&task->probed);
    restart_free(task->restart);
    free(task);
    if (--process->target.thread_count == 0)
        remove_process(tracer, process);
}

void tracer_detach_task(struct tracer *tracer, struct task *task)
{
    if (!task->process->target.unwanted)
        tracer_mark_detached(tracer);
    restart_before_detach(task->restart);
    tracer_end_task(tracer, task);
    thread_restart(&task->thread, PTRACE_DETACH, 0);
    tracer_remove_task(tracer, task);
}

void tracer_mark_detached(struct tracer *tracer)
{
    if (tracer->detaching_because)
        recording_mark_incomplete(tracer->writer, TAKE(tracer->detaching_because));
}

void tracer_checkpoint(struct tracer *tracer)
{
    tracer_each(task, tracer)
        drain_thread(task->probed.events);
    tracer_each(task, tracer)
        if (task->probed.events->shadow)
            shadow_checkpoint(task->probed.events->shadow);
    tracer_each(task, tracer)
        if (task->probed.counters)
            thread_counters_sum(task->probed.counters);
    FEATURES_CALL(&tracer->features, checkpoint);
}

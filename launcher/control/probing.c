#include "launcher/control/probing.h"

#include "launcher/host/progress.h"
#include "launcher/probes/in_progress.h"
#include "launcher/probes/plant.h"

void probing_connect(const struct features *features, struct probed_thread *thread)
{
    probed_thread_connect(thread);
    if (thread->events->shadow)
        FEATURES_CALL(features, thread_connected, thread->events);
}

static void announce_probes(struct tracer *tracer, const struct traced_process *process)
{
    tracer_record_probed_modules(tracer, process);
    FEATURES_CALL(&tracer->features, probes_written, process->space);
}

static void plant_at_exec(struct tracer *tracer, struct task *task)
{
    struct probed_space *space = task->probed.space;
    if (!space->wants_probes || !plant_place_at_exec(&task->probed) || tracer->paused ||
        task->thread.state != THREAD_STOPPED)
        return;
    plant_write_stubs_at_exec(space);
    plant_begin_activation(space);
    probing_connect(&tracer->features, &task->probed);
    thread_write_registers(&task->thread);
    plant_patch_sites(space);
    announce_probes(tracer, task->process);
}

void probing_at_exec(struct tracer *tracer, struct task *task)
{
    plant_at_exec(tracer, task);
    progress_end();
}

bool probing_at_loader(struct tracer *tracer, struct task *task)
{
    enum loader_outcome outcome = plant_follow_loader(&task->probed);
    progress_end();
    if (outcome == LOADER_PROBED)
        announce_probes(tracer, task->process);
    return outcome != LOADER_NEEDS_STOP;
}

void probing_activate(struct tracer *tracer, struct task *any)
{
    /* Libraries may have come and gone since the stubs were written. */
    struct probed_space *space = any->probed.space;
    if (!plant_place(&any->probed))
        return;
    plant_write_stubs(space);

    plant_begin_activation(space);
    FEATURES_CALL(&tracer->features, probes_coming, &any->process->target);
    CLEANUP(backtrace_free) struct backtrace backtrace = {0};
    probed_space_each(thread, space) {
        probing_connect(&tracer->features, thread);
        thread_write_registers(thread->target);
        in_progress_adopt(thread, &backtrace);
    }
    in_progress_move_contexts(space);
    plant_patch_sites(space);
    announce_probes(tracer, any->process);
}

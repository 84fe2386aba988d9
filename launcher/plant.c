#include "launcher/plant.h"

#include "launcher/patch.h"
#include "launcher/target_memory.h"

/* Takes over the error. */
static void note_samples_only(struct tracer *tracer, const char *path, struct error *why)
{
    AUTO_FREE char *note = memory_format("%s has only samples: %s.", path, why->message);
    recording_add_note(tracer->modules.writer, note);
    error_free(why);
}

static bool is_planted(const struct space *space, const struct mapping *mapping)
{
    array_each(planting, &space->plantings)
        if (planting->module == mapping->module && planting->placed.bias == mapping->bias)
            return true;
    return false;
}

static bool needs_switches(const struct space *space)
{
    array_each(mapping, &space->mappings)
        if (mapping->module && mapping->module->in_scope && mapping->module->imports_switches)
            return true;
    return false;
}

/* The second round is for libraries that only the first shows to be needed. */
static void plan_new_modules(struct space *space)
{
    for (int round = 0; round < 2; round++) {
        bool switches = round && needs_switches(space);
        array_each(mapping, &space->mappings)
            if (mapping->loaded && !is_planted(space, mapping))
                modules_plan(space->modules, mapping->module, mapping->module == space->executable,
                             switches);
    }
}

static struct error *plant(struct tracer *tracer, struct injection *injection,
                           struct planting *planting)
{
    struct space *space = injection->thread->process->space;
    if (!injection->at_exec && !patch_sites_are_original(space, planting))
        return error_new("its code in memory differs from the file");
    TRY(target_find_stub_room(injection, &planting->placed, planting->module != space->executable));
    if (!patch_write_stubs(space, planting))
        return error_errno("its probes cannot be written");
    if (patch_write_sites(space, planting, tracer->attached))
        return NULL;
    struct error *error = error_errno("its code cannot be written");
    patch_restore_sites(space, planting);
    return error;
}

static void plant_new_modules(struct tracer *tracer, struct injection *injection)
{
    struct process *process = injection->thread->process;
    struct space *space = process->space;
    size_t known = space->plantings.count;
    array_each(mapping, &space->mappings) {
        if (!mapping->loaded || is_planted(space, mapping))
            continue;
        struct planting planting = {mapping->module,
                                    {mapping->module->plan.plan, mapping->bias, 0}};
        struct error *error = planting.placed.plan ? plant(tracer, injection, &planting) : NULL;
        if (injection->state == INJECTION_LOST) {
            error_free(error);
            break;
        }
        if (error) {
            note_samples_only(tracer, planting.module->path, error);
            planting.placed.plan = NULL;
        }
        array_push(&space->plantings, planting);
    }
    tracer_record_plantings(tracer, process, known);
}

static const struct module *find_ring_register_user(const struct space *space)
{
    array_each(mapping, &space->mappings)
        if (mapping->module && mapping->module->plan.uses_ring_register)
            return mapping->module;
    return NULL;
}

static struct error *check_ring_register(const struct space *space)
{
    const struct module *user = find_ring_register_user(space);
    return user ? error_new("%s uses the segment register that probes need", user->path) : NULL;
}

void plant_at_exec(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    if (tracer->modules.scope->sample_only)
        return;
    if (!space->executable) {
        note_samples_only(tracer, thread->process->command,
                          error_new("it is not a readable 64-bit program"));
        return;
    }
    plan_new_modules(space);
    {
        INJECTION(injection, thread, true);
        struct error *error = check_ring_register(space);
        error = error ? error : target_map_arena(&injection, &tracer->drain.arenas);
        if (error)
            note_samples_only(tracer, space->executable->path, error);
        else
            plant_new_modules(tracer, &injection);
    }
    if (thread->state == THREAD_STOPPED)
        tracer_connect(tracer, thread, registers_sp(thread_registers(thread)));
}

void plant_at_loader(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    if (space->fate != SPACE_STAYS)
        return;

    /* Events are read against the modules that were there when they were logged. */
    tracer_each_in(other, tracer, space)
        drain_thread(&tracer->drain, other);
    space_refresh(space, thread->tid);
    if (space_forget_unmapped(space))
        tracer_each_in(other, tracer, space)
            if (other->track)
                track_forget_addresses(other->track);

    plan_new_modules(space);
    struct error *error = check_ring_register(space);
    if (error) {
        note_samples_only(tracer, "From the time of a dlopen, a process", error);
        space->fate = SPACE_UNPROBED;
        return;
    }
    INJECTION(injection, thread, false);
    plant_new_modules(tracer, &injection);
}

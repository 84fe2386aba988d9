#include "launcher/probes/plant.h"

#include <link.h>

#include "launcher/modules/code_map.h"
#include "launcher/probes/added_memory.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/hot_patching.h"
#include "launcher/probes/in_progress.h"
#include "launcher/probes/journal.h"
#include "launcher/probes/patch.h"
#include "launcher/probes/unreadable.h"

static void note_samples_only(struct tracer *tracer, const char *what, struct error *why,
                              bool loses_calls)
{
    AUTO_FREE char *note = memory_format("%s has only samples: %s.", what, why->message);
    (loses_calls ? recording_mark_incomplete : recording_add_note)(tracer->modules.writer, note);
    error_free(why);
}

void plant_note_samples_only(struct tracer *tracer, const char *what, struct error *why)
{
    note_samples_only(tracer, what, why, true);
}

/* A module out of scope has no counts to lose, but the loader's probe announces those that have. */
static void give_up(struct tracer *tracer, struct planting *planting, struct error *why)
{
    const struct module *module = planting->module;
    note_samples_only(tracer, module->path, why, module->in_scope || module->is_loader);
    planting->placed.plan = NULL;
}

static bool is_new(const struct space *space, const struct mapping *mapping)
{
    return mapping->loaded && !space_planting_of(space, mapping);
}

static bool needs_switches(const struct space *space)
{
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->needs_switches)
            return true;
    return false;
}

/* NULL also for a C library whose only probes are on calls that nothing in the space can make. */
static const struct plan *plan_for(const struct space *space, const struct module *module)
{
    if (module->in_scope || module->with_switches || !watches_are_only_libc_calls(module))
        return module->plan.plan;
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->may_call_watched)
            return module->plan.plan;
    return NULL;
}

/* The second round is for libraries that only the first shows to be needed. */
static void plan_new_modules(struct space *space)
{
    for (int round = 0; round < 2; round++) {
        bool switches = round && needs_switches(space);
        array_each(mapping, &space->code->mappings)
            if (is_new(space, mapping))
                modules_plan(space->code->modules, mapping->module, switches);
    }
}

void plant_plan(struct space *space, tid_t tid)
{
    code_map_refresh(space->code, tid);
    space_forget_unmapped(space);
    plan_new_modules(space);
}

static struct error *check_ring_register(const struct space *space)
{
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->plan.uses_ring_register)
            return error_new("%s uses the segment register that probes need",
                             mapping->module->path);
    return NULL;
}

static struct error *ensure_arena(struct tracer *tracer, struct injection *injection)
{
    struct space *space = injection->thread->process->space;
    if (!space->code->executable)
        return error_new("it is not a readable 64-bit program");
    TRY(check_ring_register(space));
    tracer_each_in(thread, tracer, space)
        if (!space->probed && !injection->at_exec && tracer_finds_ring_register_taken(thread))
            return error_new("it uses the segment register that probes need");
    return space->arena ? NULL : added_memory_map_arena(injection, &tracer->drain.arenas);
}

static struct error *place(struct tracer *tracer, struct injection *injection)
{
    struct space *space = injection->thread->process->space;
    TRY(ensure_arena(tracer, injection));
    array_each(mapping, &space->code->mappings) {
        if (!is_new(space, mapping))
            continue;
        struct planting planting = {mapping->module,
                                    .placed = {plan_for(space, mapping->module), mapping->bias, 0}};
        bool is_library = planting.module != space->code->executable;
        struct error *error =
            planting.placed.plan
                ? added_memory_find_stub_room(injection, &planting.placed, is_library)
                : NULL;
        if (error && injection->state == INJECTION_LOST)
            return error;
        if (error)
            give_up(tracer, &planting, error);
        array_insert_by(&space->plantings, placed.bias, planting);
    }
    struct error *error = added_memory_confirm(injection);
    if (error && injection->at_exec) {
        space->plantings.count = 0;
        added_memory_unmap_all(injection);
    }
    return error;
}

static bool place_new_modules(struct tracer *tracer, struct thread *thread, bool at_exec)
{
    const struct process *process = thread->process;
    const struct module *executable = process->space->code->executable;
    INJECTION(injection, thread, at_exec);
    injection.may_trap = !tracer->attached;
    struct error *error = place(tracer, &injection);
    if (error && injection.state == INJECTION_LOST)
        error_free(error);
    else if (error)
        plant_note_samples_only(tracer, executable ? executable->path : process->command, error);
    return !error;
}

bool plant_place(struct tracer *tracer, struct thread *any)
{
    plant_plan(any->process->space, any->tid);
    return place_new_modules(tracer, any, false);
}

static struct error *write_stubs(const struct tracer *tracer, struct space *space,
                                 const struct planting *planting, bool is_fresh)
{
    if (!is_fresh && (!patch_claim_sites(space, &planting->placed) ||
                      (!space->probed && hot_patching_has_begun(space, planting))))
        return error_new("its code in memory differs from the file");
    if (tracer->attached && !journal_note_plan(space->arena, &planting->placed))
        return error_new("the limit on file size leaves no room to note its probes");
    return patch_write_stubs(space, &planting->placed)
               ? NULL
               : error_errno("its probes cannot be written");
}

static void write_new_stubs(struct tracer *tracer, struct space *space, bool is_fresh)
{
    array_each(planting, &space->plantings) {
        if (!planting->placed.plan || planting->state != PLANTING_PLACED)
            continue;
        struct error *error = write_stubs(tracer, space, planting, is_fresh);
        if (error)
            give_up(tracer, planting, error);
        planting->state = PLANTING_READY;
    }
}

void plant_write_stubs(struct tracer *tracer, struct space *space)
{
    write_new_stubs(tracer, space, false);
}

static void patch_sites(struct tracer *tracer, const struct process *process)
{
    struct space *space = process->space;
    space->probed = space->code->follows_loader = true;
    array_each(planting, &space->plantings) {
        if (!planting->placed.plan || planting->state != PLANTING_READY)
            continue;
        planting->state = PLANTING_PATCHED;
        if (patch_write_sites(space, &planting->placed, tracer->attached))
            continue;
        struct error *error = error_errno("its code cannot be written");
        patch_restore_sites(space, &planting->placed);
        give_up(tracer, planting, error);
    }
    tracer_record_plantings(tracer, process);
    FEATURES_CALL(&tracer->features, probes_written, process);
}

void plant_at_exec(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    if (!scope_plants(tracer->modules.scope))
        return;
    plan_new_modules(space);
    if (!place_new_modules(tracer, thread, true) || tracer->paused ||
        thread->state != THREAD_STOPPED)
        return;
    write_new_stubs(tracer, space, true);
    copies_note_memory(space);
    space->probed = space->code->follows_loader = true;
    tracer_connect(tracer, thread, registers_sp(thread_registers(thread)));
    thread_write_registers(thread);
    patch_sites(tracer, thread->process);
}

/* glibc's loader also calls before it changes anything. Its other namespaces leave this state
 * alone. An executable that refers to the state has a copy of it. Which of the two is kept current
 * depends on glibc's version, and the other stays midway for ever. */
static bool loader_is_midway(struct space *space)
{
    bool is_midway = false;
    array_each(planting, &space->plantings) {
        struct r_debug state;
        link_addr address = planting->module->loader_state;
        if (!address || !space_read(space, address + planting->placed.bias, &state, sizeof state))
            continue;
        if (state.r_state == RT_CONSISTENT)
            return false;
        is_midway = true;
    }
    return is_midway;
}

static bool has_new_plan(const struct space *space)
{
    array_each(mapping, &space->code->mappings)
        if (is_new(space, mapping) &&
            (plan_for(space, mapping->module) || mapping->module->plan.uses_ring_register))
            return true;
    return false;
}

static bool has_unplanned_module(const struct space *space)
{
    array_each(mapping, &space->code->mappings)
        if (is_new(space, mapping) && !mapping->module->planned)
            return true;
    return false;
}

bool plant_at_loader(struct tracer *tracer, struct thread *thread)
{
    struct space *space = thread->process->space;
    bool maps_are_fresh = thread->waits_in_loader;
    thread->waits_in_loader = false;
    if (space->fate != SPACE_STAYS)
        return true;

    /* Events are read against the modules that were there when they were logged. */
    tracer_each_in(other, tracer, space)
        drain_thread(other->events);
    if (loader_is_midway(space))
        return true;
    if (!maps_are_fresh) {
        code_map_refresh(space->code, thread->tid);
        unreadable_mark_libraries(space, thread->tid);
    }
    if (space_forget_unmapped(space))
        tracer_each_in(other, tracer, space)
            if (other->events->shadow)
                shadow_forget_addresses(other->events->shadow);

    /* Planning can take seconds, in which a running thread would spin on a core that it needs. */
    thread->waits_in_loader = thread->state != THREAD_STOPPED && has_unplanned_module(space);
    if (thread->waits_in_loader)
        return false;
    plan_new_modules(space);
    thread->waits_in_loader =
        thread->state != THREAD_STOPPED && (has_new_plan(space) || space->code->may_use_ptrace);
    if (thread->waits_in_loader)
        return false;
    if (place_new_modules(tracer, thread, false)) {
        plant_write_stubs(tracer, space);
        patch_sites(tracer, thread->process);
    } else {
        space->fate = SPACE_UNPROBED;
    }
    return true;
}

void plant_activate(struct tracer *tracer, struct thread *any)
{
    /* Libraries may have come and gone since the stubs were written. */
    struct space *space = any->process->space;
    if (!plant_place(tracer, any))
        return;
    plant_write_stubs(tracer, space);

    copies_note_memory(space);
    space->probed = space->code->follows_loader = true;
    FEATURES_CALL(&tracer->features, probes_coming, any->process);
    CLEANUP(backtrace_free) struct backtrace backtrace = {0};
    tracer_each_in(thread, tracer, space) {
        tracer_connect(tracer, thread, registers_sp(thread_registers(thread)));
        thread_write_registers(thread);
        in_progress_adopt(thread, &backtrace);
    }
    in_progress_move_contexts(space);
    patch_sites(tracer, any->process);
}

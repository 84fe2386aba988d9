#include "launcher/probes/plant.h"

#include "launcher/drain/slow_work.h"
#include "launcher/host/progress.h"
#include "launcher/probes/added_memory.h"
#include "launcher/probes/copies.h"
#include "launcher/probes/hot_patching.h"
#include "launcher/probes/journal.h"
#include "launcher/probes/patch.h"
#include "launcher/probes/unreadable.h"

static void note_samples_only(const struct probed_space *space, const char *what, struct error *why,
                              bool loses_calls)
{
    AUTO_FREE char *note = memory_format("%s has only samples: %s.", what, why->message);
    (loses_calls ? recording_mark_incomplete : recording_add_note)(space->prober->writer, note);
    error_free(why);
}

void plant_note_samples_only(const struct probed_space *space, const char *what, struct error *why)
{
    note_samples_only(space, what, why, true);
}

/* Leaves the module without probes. Calls are lost if it is in scope, or if it is the loader, whose
 * probe tells of the libraries that are, or an unwinder that others rely on. */
static void give_up(const struct probed_space *space, struct probed_module *probed,
                    struct error *why)
{
    const struct module *module = probed->module;
    note_samples_only(space, module->path, why,
                      module->in_scope || module->is_loader || module->logs_landings);
    probed->placed.plan = NULL;
}

static bool is_new(const struct probed_space *space, const struct mapping *mapping)
{
    return mapping->loaded && !probed_space_module_of(space, mapping);
}

static bool needs_switches(const struct probed_space *space)
{
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->needs_switches)
            return true;
    return false;
}

/* The plan to use in this space, or NULL. A C library is left alone if its only probes would be on
 * calls that nothing in the space can make. */
static const struct plan *plan_for(const struct probed_space *space, const struct module *module)
{
    if (module->in_scope || module->with_switches || module->logs_landings ||
        !watches_are_only_libc_calls(module))
        return module->plan.plan;
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->may_call_watched)
            return module->plan.plan;
    return NULL;
}

/* Whether every exception in the space passes a probe on its way to a landing pad. */
static bool has_probed_unwinder(const struct probed_space *space)
{
    bool has_one = false;
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->is_unwinder) {
            if (!mapping->module->logs_landings)
                return false;
            has_one = true;
        }
    return has_one;
}

/* A module with code in several segments is listed once. */
static module_list list_new_modules(const struct probed_space *space)
{
    module_list list = {0};
    array_each(mapping, &space->code->mappings)
        if (is_new(space, mapping) && !(list.count && *array_last(&list) == mapping->module))
            array_push(&list, mapping->module);
    return list;
}

struct planning {
    struct probed_space *space;
    const module_list *list;
};

/* The modules in scope come after the others, which may hold an unwinder. Only then is it known
 * whether any module switches stacks. If so, swapcontext and its like are probed in the libraries
 * that define them. */
static void plan_in_order(void *planning)
{
    struct probed_space *space = ((struct planning *)planning)->space;
    const module_list *list = ((struct planning *)planning)->list;
    struct modules *modules = space->prober->modules;
    modules_prepare(modules, list);
    size_t count = 0, begun = 0;
    array_each(module, list) {
        count += (*module)->in_scope && !(*module)->planned;
        if (!(*module)->in_scope)
            modules_plan(modules, *module, (struct module_company){0});
    }
    struct module_company company = {.has_probed_unwinder = count && has_probed_unwinder(space)};
    array_each(module, list)
        if (!(*module)->planned) {
            progress_step((*module)->path, ++begun, count);
            modules_plan(modules, *module, company);
        }
    company.switches = needs_switches(space);
    array_each(module, list)
        modules_plan(modules, *module, company);
}

static bool has_unplanned_module(const module_list *list)
{
    array_each(module, list)
        if (!(*module)->planned)
            return true;
    return false;
}

static void plan_modules(struct probed_space *space, const module_list *list)
{
    struct planning planning = {space, list};
    if (has_unplanned_module(list))
        slow_work_run(space->prober->drain, plan_in_order, &planning);
    else
        plan_in_order(&planning);
}

static void plan_new_modules(struct probed_space *space)
{
    AUTO_ARRAY module_list list = list_new_modules(space);
    plan_modules(space, &list);
}

void plant_plan(struct probed_space *space, tid_t tid)
{
    code_map_refresh(space->code, tid);
    probed_space_forget_unmapped(space);
    plan_new_modules(space);
    progress_end();
}

static struct error *check_ring_register(const struct probed_space *space)
{
    array_each(mapping, &space->code->mappings)
        if (mapping->module && mapping->module->plan.uses_ring_register)
            return error_new("%s uses the " RING_REGISTER_NAME " that probes need",
                             mapping->module->path);
    return NULL;
}

static struct error *ensure_arena(struct probed_space *space, struct injection *injection)
{
    if (!space->code->executable)
        return error_new("it is not a readable 64-bit program");
    TRY(check_ring_register(space));
    probed_space_each(thread, space)
        if (!space->active && !injection->at_exec && probed_thread_has_lost_ring_register(thread))
            return error_new("it uses the " RING_REGISTER_NAME " that probes need");
    return space->arena ? NULL : added_memory_map_arena(space, injection);
}

static struct error *place(struct probed_space *space, struct injection *injection)
{
    TRY(ensure_arena(space, injection));
    array_each(mapping, &space->code->mappings) {
        if (!is_new(space, mapping))
            continue;
        struct probed_module probed = {
            mapping->module, .placed = {plan_for(space, mapping->module), .bias = mapping->bias}};
        bool is_library = probed.module != space->code->executable;
        struct error *error = added_memory_add_counters(space, &probed);
        if (!error && probed.placed.plan)
            error = added_memory_find_stub_room(space, injection, &probed.placed, is_library);
        if (error && injection->state == INJECTION_LOST)
            return error;
        if (error)
            give_up(space, &probed, error);
        array_insert_by(&space->modules, placed.bias, probed);
    }
    struct error *error = added_memory_confirm(injection);
    if (error && injection->at_exec) {
        space->modules.count = 0;
        added_memory_unmap_all(space, injection);
    }
    array_each(area, &space->stub_areas)
        code_map_add_own(space->code, *area);
    return error;
}

static bool place_new_modules(struct probed_thread *thread, bool at_exec)
{
    const struct process *process = thread->target->process;
    struct probed_space *space = thread->space;
    const struct module *executable = space->code->executable;
    INJECTION(injection, thread->target, at_exec);
    injection.may_trap = !space->prober->scope->outlives_launcher;
    struct error *error = place(space, &injection);
    if (error && injection.state == INJECTION_LOST)
        error_free(error);
    else if (error)
        plant_note_samples_only(space, executable ? executable->path : process->command, error);
    return !error;
}

bool plant_place(struct probed_thread *any)
{
    plant_plan(any->space, any->target->tid);
    return place_new_modules(any, false);
}

/* `is_fresh` says that the program has not run since its exec, so its code is still the file's. */
static struct error *write_stubs(struct probed_space *space, const struct probed_module *probed,
                                 bool is_fresh)
{
    if (!is_fresh && (!patch_claim_sites(space->target, &probed->placed, !space->active) ||
                      (!space->active && hot_patching_has_begun(space, probed))))
        return error_new("its code in memory differs from the file");
    if (space->prober->scope->outlives_launcher &&
        !journal_note_plan(space->journal, &probed->placed))
        return error_new("the limit on file size leaves no room to note its probes");
    return patch_write_stubs(space->target, &probed->placed)
               ? NULL
               : error_errno("its probes cannot be written");
}

static void write_new_stubs(struct probed_space *space, bool is_fresh)
{
    array_each(probed, &space->modules) {
        if (!probed->placed.plan || probed->state != PROBES_PLACED)
            continue;
        struct error *error = write_stubs(space, probed, is_fresh);
        if (error)
            give_up(space, probed, error);
        probed->state = PROBES_STUBS_WRITTEN;
    }
}

void plant_write_stubs(struct probed_space *space)
{
    write_new_stubs(space, false);
}

bool plant_place_at_exec(struct probed_thread *thread)
{
    plan_new_modules(thread->space);
    return place_new_modules(thread, true);
}

void plant_write_stubs_at_exec(struct probed_space *space)
{
    write_new_stubs(space, true);
}

void plant_begin_activation(struct probed_space *space)
{
    copies_note_memory(space);
    probed_space_set_active(space, true);
}

void plant_patch_sites(struct probed_space *space)
{
    array_each(probed, &space->modules) {
        if (!probed->placed.plan || probed->state != PROBES_STUBS_WRITTEN)
            continue;
        probed->state = PROBES_PATCHED;
        if (space->counters)
            counter_space_set_probed(space->counters, probed->module, probed->placed.bias);
        if (patch_write_sites(space->target, &probed->placed,
                              space->prober->scope->outlives_launcher))
            continue;
        struct error *error = error_errno("its code cannot be written");
        patch_restore_sites(space->target, &probed->placed);
        give_up(space, probed, error);
    }
}

static bool has_plan_to_plant(const struct probed_space *space, const module_list *list)
{
    array_each(module, list)
        if (plan_for(space, *module) || (*module)->plan.uses_ring_register)
            return true;
    return false;
}

enum loader_outcome plant_follow_loader(struct probed_thread *thread)
{
    struct probed_space *space = thread->space;
    bool maps_are_fresh = thread->waits_in_loader;
    thread->waits_in_loader = false;
    if (space->change.kind != CHANGE_NONE) {
        space->loader = (struct loader_view){0};
        return LOADER_NOTHING_NEW;
    }

    /* Events are read against the modules that were there when they were logged. */
    probed_space_each(other, space)
        drain_thread(other->events);
    if (!maps_are_fresh) {
        if (!loader_refresh(space, thread->target->tid))
            return LOADER_NOTHING_NEW;
        unreadable_mark_libraries(space, thread->target->tid);
    }
    if (probed_space_forget_unmapped(space))
        probed_space_each(other, space)
            if (other->events->shadow)
                shadow_forget_addresses(other->events->shadow);

    /* Planning can take seconds, in which a running thread would spin on a core that it needs. */
    AUTO_ARRAY module_list list = list_new_modules(space);
    bool runs = thread->target->state != THREAD_STOPPED;
    thread->waits_in_loader = runs && has_unplanned_module(&list);
    if (thread->waits_in_loader)
        return LOADER_NEEDS_STOP;
    plan_modules(space, &list);
    thread->waits_in_loader =
        runs && (has_plan_to_plant(space, &list) || space->code->may_use_ptrace);
    if (thread->waits_in_loader)
        return LOADER_NEEDS_STOP;
    if (!place_new_modules(thread, false)) {
        pending_change_set(space, CHANGE_WITHDRAW);
        return LOADER_NOTHING_NEW;
    }
    /* No thread may run the new stubs before it has their counters. */
    probed_space_each(other, space)
        if (probed_thread_lacks_counters(other) && other->target->state == THREAD_RUNNING)
            thread_interrupt(other->target);
    plant_write_stubs(space);
    plant_patch_sites(space);
    return LOADER_PROBED;
}

#include "launcher/probes/probed_space.h"

#include "base/clock.h"
#include "launcher/probes/journal.h"
#include "launcher/target/program.h"

static bool is_chosen_program(struct scope *scope, const struct space *space, tid_t tid)
{
    if (!scope->programs.count)
        return true;
    AUTO_FREE char *path = program_path_of(tid);
    AUTO_FREE char *run_as = program_run_as(space, tid);
    return scope_has_program(scope, path, run_as);
}

struct probed_space *probed_space_open(struct prober *prober, tid_t tid)
{
    struct probed_space *space = NEW(struct probed_space);
    space->prober = prober;
    space->target = space_open(tid);
    space->wants_probes =
        scope_plants(prober->scope) && is_chosen_program(prober->scope, space->target, tid);
    space->code = code_map_open(space->target, prober->modules, tid);
    space->replay = replay_space_create(space->code);
    return space;
}

struct probed_space *probed_space_copy(const struct probed_space *parent, tid_t tid)
{
    struct probed_space *space = NEW(struct probed_space);
    space->prober = parent->prober;
    space->target = space_copy(parent->target, tid);
    space->code = code_map_copy(parent->code, space->target);
    space->replay = replay_space_copy(parent->replay, space->code);
    space->wants_probes = parent->wants_probes;
    space->active = parent->active;
    space->has_stale_probes = parent->has_stale_probes;
    space->knows_displaced = parent->knows_displaced;
    pending_change_set(space, parent->change.kind);
    if (parent->arena) {
        space->arena = arena_share(parent->arena);
        space->journal = journal_share(parent->journal);
    }
    if (parent->counters)
        space->counters = counter_space_open(parent->counters->replay, space->code, space->arena,
                                             parent->counters);
    space->arena_mapped = parent->arena_mapped;
    array_copy(&space->modules, &parent->modules);
    array_copy(&space->stub_areas, &parent->stub_areas);
    array_copy(&space->old_memory, &parent->old_memory);
    space->forked_ns = clock_now_ns();

    /* Stubs are written while the parent runs, so the fork may have come before them. */
    array_each(probed, &space->modules)
        if (probed->state == PROBES_STUBS_WRITTEN)
            probed->state = PROBES_PLACED;
    probed_space_set_miss_flag(space);
    return space;
}

struct probed_space *probed_space_share(struct probed_space *space)
{
    space->target->users++;
    return space;
}

void probed_space_release(struct probed_space *space)
{
    bool is_last = space->target->users == 1;
    space_release(space->target);
    if (!is_last)
        return;
    counter_space_close(space->counters);
    if (space->arena) {
        journal_release(space->journal);
        arena_release(space->arena);
    }
    replay_space_free(space->replay);
    code_map_free(space->code);
    array_free(&space->modules);
    array_free(&space->stub_areas);
    array_free(&space->old_memory);
    array_free(&space->copy_shifts);
    free(space);
}

void probed_space_set_active(struct probed_space *space, bool active)
{
    space->active = space->code->follows_loader = active;
    space->loader = (struct loader_view){0};
}

/* While a program moves or rewrites a module's code, none of that may be executable. The patches
 * can still come back, unless the whole module is gone. */
static bool has_remains(const struct probed_space *space, const struct probed_module *probed)
{
    return probed->module == space->code->executable ||
           code_map_has_segment_of(space->code, probed->module, probed->placed.bias);
}

bool probed_space_forget_unmapped(struct probed_space *space)
{
    size_t kept = 0, count = space->modules.count;
    AUTO_FREE bool *is_mapped = memory_alloc(count, sizeof *is_mapped);
    array_each(mapping, &space->code->mappings) {
        const struct probed_module *probed = probed_space_module_of(space, mapping);
        if (probed)
            is_mapped[probed - space->modules.items] = true;
    }
    for (size_t i = 0; i < count; i++)
        if (is_mapped[i] || has_remains(space, &space->modules.items[i]))
            space->modules.items[kept++] = space->modules.items[i];
        else if (space->counters)
            counter_space_remove_module(space->counters, space->modules.items[i].module,
                                        space->modules.items[i].placed.bias);
    space->modules.count = kept;
    return kept < count;
}

const struct probed_module *probed_space_module_of(const struct probed_space *space,
                                                   const struct mapping *mapping)
{
    const struct probed_module *all = space->modules.items;
    for (size_t i = array_count_up_to(&space->modules, placed.bias, mapping->bias);
         i-- && all[i].placed.bias == mapping->bias;)
        if (all[i].module == mapping->module)
            return &all[i];
    return NULL;
}

const struct placed_plan *probed_space_stub_at(const struct probed_space *space, target_addr pc)
{
    array_each(probed, &space->modules)
        if (space->active && probed->placed.plan && stub_holds(&probed->placed, pc))
            return &probed->placed;
    return NULL;
}

const struct placed_plan *probed_space_plan_at(const struct probed_space *space,
                                               target_addr address)
{
    array_each(probed, &space->modules) {
        const struct plan *plan = probed->placed.plan;
        link_addr linked = address - probed->placed.bias;
        if (space->active && plan && linked >= plan->low && linked <= plan->high)
            return &probed->placed;
    }
    return NULL;
}

target_addr probed_space_displaced_to(const struct probed_space *space, target_addr address)
{
    const struct placed_plan *placed = probed_space_plan_at(space, address);
    uint32_t offset = placed ? plan_displaced_to(placed->plan, address - placed->bias) : NO_INDEX;
    return offset == NO_INDEX ? 0 : plan_address_of(placed, offset);
}

target_addr probed_space_breakpoint_to(const struct probed_space *space, target_addr pc)
{
    target_addr site = pc - BREAKPOINT_SIZE;
    const struct placed_plan *placed = probed_space_plan_at(space, site);
    uint32_t offset = placed ? plan_breakpoint_at(placed->plan, site - placed->bias) : NO_INDEX;
    return offset == NO_INDEX ? 0 : plan_address_of(placed, offset);
}

void probed_space_set_miss_flag(const struct probed_space *space)
{
    if (space->arena)
        ring_directory_set_miss_flag(space->target->directory,
                                     arena_address_of(space->arena, arena_miss_flag(space->arena)));
}

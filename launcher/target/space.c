#include "launcher/target/space.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/kernel.h"
#include "launcher/modules/code_map.h"
#include "launcher/replay/replay.h"
#include "launcher/rings/arena.h"

static struct space *create(tid_t tid)
{
    struct space *space = NEW(struct space);
    space->users = 1;

    space->memory = space_memory_open(tid);
    return space;
}

struct space *space_open(struct modules *modules, tid_t tid)
{
    struct space *space = create(tid);
    space->code = code_map_open(space, modules, tid);
    space->replay = replay_space_create(space->code);
    return space;
}

struct space *space_copy(const struct space *parent, tid_t tid)
{
    struct space *space = create(tid);
    space->code = code_map_copy(parent->code, space);
    space->vdso = parent->vdso;
    space->replay = replay_space_copy(parent->replay, space->code);
    space->arena = parent->arena ? arena_share(parent->arena) : NULL;
    space->probed = parent->probed;
    space->arena_mapped = parent->arena_mapped;
    space->fate = parent->fate;
    space->has_stale_probes = parent->has_stale_probes;
    space->contexts = contexts_copy(&parent->contexts);
    array_copy(&space->rseq_tables, &parent->rseq_tables);
    array_copy(&space->plantings, &parent->plantings);
    array_copy(&space->stub_areas, &parent->stub_areas);
    array_copy(&space->old_memory, &parent->old_memory);
    space->forked_ns = clock_now_ns();

    /* Stubs are written while the parent runs, so the fork may have come before them. */
    array_each(planting, &space->plantings)
        if (planting->state == PLANTING_READY)
            planting->state = PLANTING_PLACED;
    return space;
}

void space_release(struct space *space)
{
    if (--space->users)
        return;
    space_memory_close(space->memory);
    if (space->arena)
        arena_release(space->arena);
    replay_space_free(space->replay);
    contexts_free(&space->contexts);
    maps_free(&space->maps);
    code_map_free(space->code);
    array_free(&space->rseq_tables);
    array_free(&space->plantings);
    array_free(&space->stub_areas);
    array_free(&space->old_memory);
    array_free(&space->copy_shifts);
    free(space);
}

/* While a program moves or rewrites a module's code, none of that may be executable. The patches
 * can still come back, unless the whole module is gone. */
static bool has_remains(const struct space *space, const struct planting *planting)
{
    return planting->module == space->code->executable ||
           code_map_has_segment_of(space->code, planting->module, planting->placed.bias);
}

bool space_forget_unmapped(struct space *space)
{
    size_t kept = 0, count = space->plantings.count;
    AUTO_FREE bool *is_mapped = memory_alloc(count, sizeof *is_mapped);
    array_each(mapping, &space->code->mappings) {
        const struct planting *planting = space_planting_of(space, mapping);
        if (planting)
            is_mapped[planting - space->plantings.items] = true;
    }
    for (size_t i = 0; i < count; i++)
        if (is_mapped[i] || has_remains(space, &space->plantings.items[i]))
            space->plantings.items[kept++] = space->plantings.items[i];
    space->plantings.count = kept;
    return kept < count;
}

const struct planting *space_planting_of(const struct space *space, const struct mapping *mapping)
{
    const struct planting *all = space->plantings.items;
    for (size_t i = array_count_up_to(&space->plantings, placed.bias, mapping->bias);
         i-- && all[i].placed.bias == mapping->bias;)
        if (all[i].module == mapping->module)
            return &all[i];
    return NULL;
}

const struct placed_plan *space_stub_at(const struct space *space, target_addr pc)
{
    array_each(planting, &space->plantings)
        if (space->probed && planting->placed.plan && stub_holds(&planting->placed, pc))
            return &planting->placed;
    return NULL;
}

const struct placed_plan *space_plan_at(const struct space *space, target_addr address)
{
    array_each(planting, &space->plantings) {
        const struct plan *plan = planting->placed.plan;
        link_addr linked = address - planting->placed.bias;
        if (space->probed && plan && linked >= plan->low && linked <= plan->high)
            return &planting->placed;
    }
    return NULL;
}

target_addr space_displaced_to(const struct space *space, target_addr address)
{
    const struct placed_plan *placed = space_plan_at(space, address);
    uint32_t offset = placed ? plan_displaced_to(placed->plan, address - placed->bias) : NO_INDEX;
    return offset == NO_INDEX ? 0 : placed->stubs_at + offset;
}

target_addr space_breakpoint_to(const struct space *space, target_addr pc)
{
    target_addr site = pc - BREAKPOINT_SIZE;
    const struct placed_plan *placed = space_plan_at(space, site);
    uint32_t offset = placed ? plan_breakpoint_at(placed->plan, site - placed->bias) : NO_INDEX;
    return offset == NO_INDEX ? 0 : placed->stubs_at + offset;
}

bool space_read_maps(struct space *space, tid_t tid)
{
    if (!maps_read(&space->maps, tid))
        return false;
    space->vdso = (struct address_range){0};
    array_each(map, &space->maps)
        if (map->executable && strcmp(map->path, "[vdso]") == 0)
            space->vdso = (struct address_range){map->start, map->end};
    return true;
}

size_t space_read_some(const struct space *space, target_addr address, void *out, size_t size)
{
    return space_memory_read(space->memory, address, out, size);
}

bool space_read(void *space, target_addr address, void *out, size_t size)
{
    return space_read_some(space, address, out, size) == size;
}

bool space_write(const struct space *space, target_addr address, const void *bytes, size_t size)
{
    return space_memory_write(space->memory, address, bytes, size);
}

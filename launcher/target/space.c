#include "launcher/target/space.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/kernel.h"
#include "launcher/features/heap/heap.h"
#include "launcher/modules/mapped_module.h"
#include "launcher/modules/moved_text.h"
#include "launcher/replay/fibers.h"
#include "launcher/rings/arena.h"
#include "launcher/target/procfs.h"
#include "launcher/transparency/other_tracers.h"

static struct space *create(struct modules *modules, tid_t tid)
{
    struct space *space = NEW(struct space);
    space->users = 1;
    space->modules = modules;
    space->memory = space_memory_open(tid);
    return space;
}

struct space *space_open(struct modules *modules, tid_t tid)
{
    struct space *space = create(modules, tid);
    space->fibers = fibers_create();
    space_refresh(space, tid);
    return space;
}

#define COPY_ARRAY(to, from)                                                                       \
    ((from)->count ? (void)array_append(to, (from)->items, (from)->count) : (void)0)

struct space *space_copy(const struct space *parent, tid_t tid)
{
    struct space *space = create(parent->modules, tid);
    space->executable = parent->executable;
    space->has_rival = parent->has_rival;
    space->fibers = fibers_copy(parent->fibers);
    space->arena = parent->arena ? arena_share(parent->arena) : NULL;
    space->probed = parent->probed;
    space->arena_mapped = parent->arena_mapped;
    space->fate = parent->fate;
    space->has_stale_probes = parent->has_stale_probes;
    space->contexts = contexts_copy(&parent->contexts);
    COPY_ARRAY(&space->mappings, &parent->mappings);
    COPY_ARRAY(&space->plantings, &parent->plantings);
    COPY_ARRAY(&space->stub_areas, &parent->stub_areas);
    COPY_ARRAY(&space->old_memory, &parent->old_memory);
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
    if (space->heap)
        heap_finish(space->heap);
    fibers_free(space->fibers);
    contexts_free(&space->contexts);
    maps_free(&space->maps);
    array_free(&space->mappings);
    array_free(&space->plantings);
    array_free(&space->stub_areas);
    array_free(&space->old_memory);
    array_free(&space->copy_shifts);
    free(space);
}

/* How many of the module's segments start with the right bytes of the file `inode`. */
static size_t count_file_segments(const struct space *space, const struct module *module,
                                  target_addr bias, uint64_t inode, size_t *missing)
{
    size_t count, found = 0;
    const struct image_segment *segment = image_segments(module->image, &count);
    for (*missing = 0; count--; segment++) {
        target_addr address = segment->address + bias;
        const struct map *map = maps_find(&space->maps, address);
        if (!segment->file_size)
            continue;
        if (map && !map->shared && inode && map->inode == inode &&
            map->offset + (address - map->start) == segment->file_offset)
            found++;
        else
            ++*missing;
    }
    return found;
}

static bool is_loaded(const struct space *space, const struct mapping *mapping)
{
    size_t missing;
    return count_file_segments(space, mapping->module, mapping->bias, mapping->inode, &missing) &&
           !missing;
}

static target_addr bias_if_in(const struct map *map, const struct image_segment *segment)
{
    return map->start - map->offset - (segment->address - segment->file_offset);
}

static bool starts_in(const struct map *map, const struct image_segment *segment)
{
    return map->offset >= page_floor(segment->file_offset) &&
           map->offset < segment->file_offset + segment->file_size;
}

static void try_as_moved(struct space *space, const struct map *map, struct module *module,
                         target_addr bias, struct mapping *mapping)
{
    if (mapping->module || !moved_text_fits(map, module, bias))
        return;
    mapping->undecided = !moved_text_matches(space, map, module, bias);
    if (mapping->undecided)
        return;
    mapping->module = module;
    mapping->bias = bias;
    mapping->moved = true;
    mapping->loaded = !map->shared;
}

/* The module is the one that was there before, or the one whose other segments lie next to it. */
static void look_for_moved_text(struct space *space, const struct map *map, tid_t tid,
                                struct mapping *mapping)
{
    const struct mapping *before = space_mapping_at(space, map->start);
    if (before && before->module)
        try_as_moved(space, map, before->module, before->bias, mapping);
    for (int step = -1; step <= 1 && !mapping->module; step += 2) {
        const struct map *other = moved_text_neighbour(&space->maps, map, step);
        struct module *module = other ? mapped_module_open(space, other, tid) : NULL;
        size_t count = 0;
        const struct image_segment *segment = module ? image_segments(module->image, &count) : NULL;
        for (; count--; segment++)
            if (starts_in(other, segment))
                try_as_moved(space, map, module, bias_if_in(other, segment), mapping);
    }
}

static struct mapping describe(struct space *space, const struct map *map, tid_t tid)
{
    struct mapping mapping = {.start = map->start, .end = map->end, .inode = map->inode};
    struct module *module = mapped_module_open(space, map, tid);
    space->has_rival |= module && other_tracers_include_library(basename(module->path));
    size_t count = 0;
    const struct image_segment *segment = module ? image_segments(module->image, &count) : NULL;
    for (; count-- && !mapping.module; segment++)
        if (segment->executable && starts_in(map, segment)) {
            mapping.module = module;
            mapping.bias = bias_if_in(map, segment);
        }
    mapping.undecided = module && module->key.is_provisional;
    if (!module)
        look_for_moved_text(space, map, tid, &mapping);
    return mapping;
}

void space_refresh(struct space *space, tid_t tid)
{
    if (!maps_read(&space->maps, tid))
        return;
    __typeof__(space->mappings) fresh = {0};
    array_each(map, &space->maps) {
        if (!map->executable)
            continue;
        const struct mapping *known = space_mapping_at(space, map->start);
        if (known &&
            (known->start != map->start || known->end != map->end || known->inode != map->inode ||
             known->undecided || mapped_module_was_replaced(space, known)))
            known = NULL;
        struct mapping mapping = known ? *known : describe(space, map, tid);
        if (mapping.module && !mapping.loaded)
            mapping.loaded = is_loaded(space, &mapping);
        array_push(&fresh, mapping);
    }
    array_free(&space->mappings);
    space->mappings = fresh;
    mapped_module_find_program(space, tid);
}

/* While a program moves or rewrites a module's code, none of that may be executable. The patches
 * can still come back, unless the whole module is gone. */
static bool has_remains(const struct space *space, const struct planting *planting)
{
    size_t missing;
    return planting->module == space->executable ||
           count_file_segments(space, planting->module, planting->placed.bias,
                               planting->module->key.inode, &missing);
}

bool space_forget_unmapped(struct space *space)
{
    size_t kept = 0, count = space->plantings.count;
    AUTO_FREE bool *is_mapped = memory_alloc(count, sizeof *is_mapped);
    array_each(mapping, &space->mappings) {
        const struct planting *planting = space_planting_of(space, mapping);
        if (planting)
            is_mapped[planting - space->plantings.items] = true;
    }
    for (size_t i = 0; i < count; i++)
        if (is_mapped[i] || has_remains(space, &space->plantings.items[i]))
            space->plantings.items[kept++] = space->plantings.items[i];
    space->plantings.count = kept;
    if (kept < count && space->heap)
        heap_forget_addresses(space->heap);
    return kept < count;
}

const struct mapping *space_mapping_at(const struct space *space, target_addr address)
{
    size_t count = array_count_up_to(&space->mappings, start, address);
    return count && address < space->mappings.items[count - 1].end
               ? &space->mappings.items[count - 1]
               : NULL;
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

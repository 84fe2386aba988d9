#include "launcher/modules/code_map.h"

#include "base/clock.h"
#include "base/kernel.h"
#include "launcher/modules/mapped_module.h"
#include "launcher/modules/moved_text.h"
#include "launcher/modules/ptrace_users.h"

struct code_map *code_map_open(struct space *space, struct modules *modules, tid_t tid)
{
    struct code_map *code = NEW(struct code_map);
    *code = (struct code_map){.space = space, .modules = modules};
    code_map_refresh(code, tid);
    return code;
}

struct code_map *code_map_copy(const struct code_map *parent, struct space *space)
{
    struct code_map *code = NEW(struct code_map);
    *code = *parent;
    code->space = space;
    code->refreshed_ns = 0;
    array_copy(&code->mappings, &parent->mappings);
    return code;
}

void code_map_free(struct code_map *code)
{
    array_free(&code->mappings);
    free(code);
}

/* How many of the module's segments start with the right bytes of the file `inode`. */
static size_t count_file_segments(const struct code_map *code, const struct module *module,
                                  target_addr bias, uint64_t inode, size_t *missing)
{
    size_t count, found = 0;
    const struct image_segment *segment = image_segments(module->image, &count);
    for (*missing = 0; count--; segment++) {
        target_addr address = segment->address + bias;
        const struct map *map = maps_find(&code->space->maps, address);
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

static bool is_loaded(const struct code_map *code, const struct mapping *mapping)
{
    size_t missing;
    return count_file_segments(code, mapping->module, mapping->bias, mapping->inode, &missing) &&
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

static void try_as_moved(struct code_map *code, const struct map *map, struct module *module,
                         target_addr bias, struct mapping *mapping)
{
    if (mapping->module || !moved_text_fits(map, module, bias))
        return;
    mapping->undecided = !moved_text_matches(code->space, map, module, bias);
    if (mapping->undecided)
        return;
    mapping->module = module;
    mapping->bias = bias;
    mapping->moved = true;
    mapping->loaded = !map->shared;
}

/* The module is the one that was there before, or the one whose other segments lie next to it. */
static void look_for_moved_text(struct code_map *code, const struct map *map, tid_t tid,
                                struct mapping *mapping)
{
    const struct mapping *before = code_map_find(code, map->start);
    if (before && before->module)
        try_as_moved(code, map, before->module, before->bias, mapping);
    for (int step = -1; step <= 1 && !mapping->module; step += 2) {
        const struct map *other = moved_text_neighbour(&code->space->maps, map, step);
        struct module *module = other ? mapped_module_open(code, other, tid) : NULL;
        size_t count = 0;
        const struct image_segment *segment = module ? image_segments(module->image, &count) : NULL;
        for (; count--; segment++)
            if (starts_in(other, segment))
                try_as_moved(code, map, module, bias_if_in(other, segment), mapping);
    }
}

static bool imports_ptrace(struct module *module)
{
    if (!module->imports_were_read)
        module->imports_ptrace = image_imports(module->image, "ptrace");
    module->imports_were_read = true;
    return module->imports_ptrace;
}

static struct mapping describe(struct code_map *code, const struct map *map, tid_t tid)
{
    struct mapping mapping = {.start = map->start, .end = map->end, .inode = map->inode};
    struct module *module = mapped_module_open(code, map, tid);
    code->may_use_ptrace |= module && ptrace_users_include_library(basename(module->path));
    code->has_ptrace_importer |= module && imports_ptrace(module);
    size_t count = 0;
    const struct image_segment *segment = module ? image_segments(module->image, &count) : NULL;
    for (; count-- && !mapping.module; segment++)
        if (segment->executable && starts_in(map, segment)) {
            mapping.module = module;
            mapping.bias = bias_if_in(map, segment);
        }
    mapping.undecided = module && module->key.is_provisional;
    if (!module)
        look_for_moved_text(code, map, tid, &mapping);
    const struct image_section *rseq =
        mapping.module ? image_section(mapping.module->image, "__rseq_cs") : NULL;
    if (rseq)
        mapping.rseq_table = (struct address_range){rseq->address + mapping.bias,
                                                    rseq->address + mapping.bias + rseq->size};
    return mapping;
}

/* Injected calls must know the restartable sequences, and have no access to modules. */
static void list_rseq_tables(const struct code_map *code)
{
    code->space->rseq_tables.count = 0;
    array_each(mapping, &code->mappings)
        if (mapping->rseq_table.start)
            array_push(&code->space->rseq_tables,
                       (struct rseq_table){{mapping->start, mapping->end}, mapping->rseq_table});
}

void code_map_refresh(struct code_map *code, tid_t tid)
{
    code_map_refresh_up_to(code, tid, UINT64_MAX);
}

void code_map_refresh_up_to(struct code_map *code, tid_t tid, target_addr last)
{
    target_addr kept_from;
    code->is_stale = !space_read_maps_up_to(code->space, tid, last, &kept_from);
    if (code->is_stale)
        return;
    __typeof__(code->mappings) fresh = {0};
    array_each(map, &code->space->maps) {
        if (map->start >= kept_from)
            break;
        if (!map->executable)
            continue;
        const struct mapping *known = code_map_find(code, map->start);
        if (known &&
            (known->start != map->start || known->end != map->end || known->inode != map->inode ||
             known->undecided || mapped_module_was_replaced(code, known)))
            known = NULL;
        struct mapping mapping = known ? *known : describe(code, map, tid);
        if (mapping.module && !mapping.loaded)
            mapping.loaded = is_loaded(code, &mapping);
        array_push(&fresh, mapping);
    }
    size_t dropped = array_count_up_to(&code->mappings, start, kept_from - 1);
    if (dropped < code->mappings.count)
        array_append(&fresh, code->mappings.items + dropped, code->mappings.count - dropped);
    array_free(&code->mappings);
    code->mappings = fresh;
    list_rseq_tables(code);
    mapped_module_find_program(code, tid);
}

void code_map_refresh_sparingly(struct code_map *code, tid_t tid, unsigned share)
{
    /* The cost is estimated, since a measured time would include that of being preempted. */
    uint64_t cost_ns = 10 * NS_PER_US + code->space->maps.count * NS_PER_US / 2;
    uint64_t now_ns = clock_now_ns();
    if (now_ns - code->refreshed_ns < cost_ns * share)
        return;
    code_map_refresh(code, tid);
    code->refreshed_ns = now_ns;
}

void code_map_add_own(struct code_map *code, struct address_range range)
{
    size_t below = array_count_up_to(&code->mappings, start, range.end - 1);
    struct mapping mapping = {.start = range.start, .end = range.end};
    if (!below || code->mappings.items[below - 1].end <= range.start)
        array_insert_by(&code->mappings, start, mapping);
}

const struct mapping *code_map_find(const struct code_map *code, target_addr address)
{
    size_t count = array_count_up_to(&code->mappings, start, address);
    return count && address < code->mappings.items[count - 1].end ? &code->mappings.items[count - 1]
                                                                  : NULL;
}

bool code_map_has_segment_of(const struct code_map *code, const struct module *module,
                             target_addr bias)
{
    size_t missing;
    return count_file_segments(code, module, bias, module->key.inode, &missing) > 0;
}

#include "launcher/stacks/source_lines.h"

#include "symbols/lines.h"

struct line_key {
    struct module *module;
    link_addr address;
};

struct wanted_line {
    struct line_key key;
    UT_hash_handle hh;
};

void source_lines_want(struct source_lines *lines, struct module *module, link_addr address)
{
    struct line_key key = {module, address};
    struct wanted_line *wanted;
    HASH_FIND(hh, lines->wanted, &key, sizeof key, wanted);
    if (wanted)
        return;
    wanted = NEW(struct wanted_line);
    wanted->key = key;
    HASH_ADD(hh, lines->wanted, key, sizeof key, wanted);
}

static int compare_wanted(const struct wanted_line *a, const struct wanted_line *b)
{
    return COMPARE((uintptr_t)a->key.module, (uintptr_t)b->key.module)
               ?: COMPARE(a->key.address, b->key.address);
}

static void write_levels(struct modules *modules, struct recording_writer *writer,
                         struct lines *dwarf, const struct line_key *key)
{
    const source_levels *levels = lines_find(dwarf, key->address);
    array_each(level, levels)
        recording_add_line(writer, &(struct line_record){
                                       .module = module_record(modules, key->module),
                                       .address = key->address,
                                       .inlined = level->inlined,
                                       .file = level->file,
                                       .line = level->line,
                                   });
}

/* Writes the lines of `wanted` and of those after it in the same module. Returns the next one. */
static struct wanted_line *write_module(struct modules *modules, struct recording_writer *writer,
                                        struct wanted_line *wanted)
{
    struct module *module = wanted->key.module;
    bool own =
        module->is_executable || scope_has_library(modules->scope, module->path, module->image);
    struct lines *dwarf = own ? lines_open(module->image) : NULL;
    for (; wanted && wanted->key.module == module; wanted = wanted->hh.next)
        if (dwarf)
            write_levels(modules, writer, dwarf, &wanted->key);
    if (dwarf && lines_problem(dwarf))
        recording_add_line_problem(writer, module_record(modules, module), lines_problem(dwarf));
    lines_close(dwarf);
    return wanted;
}

void source_lines_write(struct source_lines *lines, struct modules *modules,
                        struct recording_writer *writer)
{
    HASH_SORT(lines->wanted, compare_wanted);
    for (struct wanted_line *wanted = lines->wanted; wanted;)
        wanted = write_module(modules, writer, wanted);
    HASH_RELEASE(lines->wanted, free);
}

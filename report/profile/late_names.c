#include "report/profile/late_names.h"

#include "base/cleanup.h"
#include "base/sort.h"
#include "report/profile/module_files.h"
#include "symbols/lines.h"
#include "symbols/symbol_files.h"

static struct late_module *look_up(struct merge *merge, uint32_t module)
{
    while (merge->late_modules.count <= module)
        array_push(&merge->late_modules, (struct late_module){0});
    struct late_module *late = &merge->late_modules.items[module];
    const struct profile_module *recorded = &merge->profile->modules.items[module];
    if (!late->looked_for && merge->profile->symbols && recorded->build_id)
        late->image = module_open_names(merge->profile, recorded);
    late->looked_for = true;
    return late;
}

/* Fills in the function that holds the record's address. False if there is none with a name. */
static bool find_function(struct merge *merge, struct function_record *record, bool must_start)
{
    struct late_module *late = look_up(merge, record->module);
    uint32_t index = late->image ? image_function_at(late->image, record->address) : NO_INDEX;
    if (index == NO_INDEX)
        return false;
    size_t count;
    const struct image_function *functions = image_functions(late->image, &count);
    if (must_start ? functions[index].address != record->address : functions[index].may_end_sooner)
        return false;
    index = must_start ? index : functions[index].parent;
    struct function_names names = image_function_names(late->image, index);
    if (!names.symbol)
        return false;
    record->address = functions[index].address;
    record->size = record->size ?: functions[index].size;
    record->symbol = names.symbol;
    record->aliases = names.aliases;
    record->alias_count = names.alias_count;
    return late->gave_names = true;
}

void late_names_complete(struct merge *merge, struct function_record *record)
{
    if (!record->symbol)
        find_function(merge, record, true);
}

uint32_t late_names_function_at(struct merge *merge, uint32_t module, link_addr address)
{
    struct function_record record = {.module = module, .address = address};
    return module != NO_INDEX && find_function(merge, &record, false)
               ? merge_function(merge, &record)
               : NO_INDEX;
}

static void add_lines(struct merge *merge, uint32_t module, struct image *image)
{
    AUTO_ARRAY ARRAY(link_addr) addresses = {0};
    array_each(location, &merge->profile->locations)
        if (location->module == module && !merge_lines_of(merge, location).count)
            array_push(&addresses, location->address);
    if (!addresses.count)
        return;
    array_sort_by_key(&addresses);
    struct lines *lines = lines_open(image);
    array_each(address, &addresses) {
        const source_levels *levels = lines_find(lines, *address);
        array_each(level, levels)
            merge_line(merge, &(struct line_record){module, *address, level->inlined, level->file,
                                                    level->line});
    }
    lines_close(lines);
}

static bool is_pointed_to(const struct symbol_files *symbols, const struct profile_module *module)
{
    array_each(file, &symbols->files)
        if (module->build_id && !strcmp(file->build_id, module->build_id))
            return true;
    return false;
}

static struct error *explain_mismatch(const struct profile *profile)
{
    array_each(process, &profile->processes) {
        if (process->executable == NO_INDEX)
            continue;
        const struct profile_module *program = &profile->modules.items[process->executable];
        return error_new("no file given with --symbols has the build id of a recorded module; "
                         "that of %s is %s",
                         program->path, program->build_id ?: "missing");
    }
    return error_new("no file given with --symbols has the build id of a recorded module");
}

struct error *late_names_add_lines(struct merge *merge)
{
    const struct profile *profile = merge->profile;
    bool any_belongs = false;
    struct error *error = NULL;
    for (uint32_t i = 0; i < profile->modules.count && profile->symbols; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        bool pointed_to = is_pointed_to(profile->symbols, module);
        if (!pointed_to && i >= merge->late_modules.count)
            continue;
        struct late_module *late = pointed_to ? look_up(merge, i) : &merge->late_modules.items[i];
        if (late->image && (pointed_to || late->gave_names))
            add_lines(merge, i, late->image);
        any_belongs |= pointed_to && late->image;
        if (pointed_to && !late->image && !error)
            error = error_new("the file given with --symbols for %s is stripped too", module->path);
    }
    if (any_belongs || !profile->symbols || !profile->symbols->files.count) {
        error_free(error);
        return NULL;
    }
    return error ?: explain_mismatch(profile);
}

void late_names_close(struct merge *merge)
{
    array_each(late, &merge->late_modules)
        image_close(late->image);
    array_free(&merge->late_modules);
}

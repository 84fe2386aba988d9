#include "launcher/modules/other_names.h"

#include <elf.h>

#include "launcher/modules/ifunc.h"

#define OFFSET_MARK "+0x"

static void set_wanted(struct image *image, struct code_function *functions, link_addr address,
                       bool wanted)
{
    uint32_t index = image_function_at(image, address);
    if (index != NO_INDEX && functions[index].address == address && !functions[index].fragment)
        functions[index].wanted = wanted;
}

static void apply_addresses(glob_list *globs, struct image *image, struct code_function *functions,
                            bool wanted)
{
    const char *module = basename(image_path(image));
    array_each(glob, globs) {
        const char *rest = glob->pattern + strnlen(glob->pattern, strlen(module));
        if (strncmp(glob->pattern, module, strlen(module)) != 0 ||
            strncmp(rest, OFFSET_MARK, strlen(OFFSET_MARK)) != 0)
            continue;
        char *end;
        link_addr address = strtoull(rest + strlen(OFFSET_MARK), &end, 16);
        uint32_t index = *end ? NO_INDEX : image_function_at(image, address);
        if (index != NO_INDEX && functions[index].address == address) {
            set_wanted(image, functions, address, wanted);
            glob->matched = true;
        }
    }
}

static void add_ifunc_choices(struct scope *scope, struct image *image,
                              struct code_function *functions)
{
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_name(image, &iterator, &name);) {
        if (name.type != STT_GNU_IFUNC || !name.address ||
            !scope_has_function(scope, (struct function_names){.symbol = name.name}))
            continue;
        AUTO_ARRAY address_array choices = {0};
        ifunc_find_choices(image, name.address, &choices);
        array_each(choice, &choices) {
            uint32_t index = image_function_at(image, *choice);
            if (index != NO_INDEX &&
                !scope_excludes_function(scope, image_function_names(image, index)))
                set_wanted(image, functions, *choice, true);
        }
    }
}

void other_names_apply(struct scope *scope, struct image *image, struct code_function *functions)
{
    if (scope->functions.count)
        add_ifunc_choices(scope, image, functions);
    apply_addresses(&scope->functions, image, functions, true);
    apply_addresses(&scope->excluded, image, functions, false);
}

const char *other_names_find_library(const struct modules *modules, const char *pattern)
{
    for (const struct module *module = modules->table; module; module = module->hh.next) {
        if (!module->image || module->is_own || module->path[0] != '/')
            continue;
        struct image_name_iterator iterator = {0};
        for (struct image_name name; image_next_export(module->image, &iterator, &name);)
            if (name.address && (name.type == STT_FUNC || name.type == STT_GNU_IFUNC) &&
                symbol_matches(pattern, name.name))
                return basename(module->path);
    }
    return NULL;
}

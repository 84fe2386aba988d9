#include "launcher/features/values/named_functions.h"

#include <elf.h>

#include "launcher/modules/ifunc.h"

struct search {
    struct scope *scope;
    struct image *image;
    named_functions found;
};

static const struct value_spec *spec_for(struct scope *scope, const char *symbol)
{
    const struct value_spec *best = NULL;
    array_each(spec, &scope->values)
        if (symbol_matches(spec->glob.pattern, symbol)) {
            spec->glob.matched = true;
            best = best && best->type && !spec->type ? best : spec;
        }
    return best;
}

static void add_function(struct search *search, link_addr address, const struct value_spec *spec,
                         const char *name)
{
    size_t count;
    const struct image_function *functions = image_functions(search->image, &count);
    uint32_t index = image_function_at(search->image, address);
    if (index != NO_INDEX && functions[index].address == address && !functions[index].fragment &&
        !scope_excludes_function(search->scope, image_function_names(search->image, index)))
        array_push(&search->found, (struct named_function){index, spec, name});
}

/* The symbol of an indirect function, such as strlen, is that of code which chooses the real one.
 */
static void add_symbol(struct search *search, const struct image_name *name)
{
    const struct value_spec *spec = spec_for(search->scope, name->name);
    AUTO_ARRAY address_array choices = {0};
    if (spec && name->type == STT_GNU_IFUNC)
        ifunc_find_choices(search->image, name->address, &choices);
    else if (spec)
        array_push(&choices, name->address);
    array_each(address, &choices)
        add_function(search, *address, spec, name->name);
}

/* The one that counts for a function comes last among those with its index. */
static int compare_functions(const void *first, const void *second)
{
    const struct named_function *a = first, *b = second;
    return COMPARE(a->index, b->index)
               ?: COMPARE(a->spec->type != NULL, b->spec->type != NULL)
               ?: COMPARE(a->spec, b->spec) ?: strcmp(a->name, b->name);
}

/* A system library is searched only by the names that it exports, so that a wide glob does not
 * reach into its insides, and its debug file is read only if something matches. */
named_functions named_functions_find(struct scope *scope, const struct module *module)
{
    struct search search = {scope, module->image, {0}};
    if (!module->is_own && (module->is_loader || module->path[0] != '/'))
        return search.found;
    struct image_name_iterator iterator = {0};
    for (struct image_name name;
         (module->is_own ? image_next_name : image_next_export)(module->image, &iterator, &name);)
        if (name.address && (name.type == STT_FUNC || name.type == STT_GNU_IFUNC))
            add_symbol(&search, &name);

    array_sort(&search.found, compare_functions);
    size_t count = 0;
    array_each(function, &search.found)
        if (function == array_last(&search.found) || function[1].index != function->index)
            search.found.items[count++] = *function;
    search.found.count = count;
    return search.found;
}

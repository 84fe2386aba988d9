#include "report/diff/name_groups.h"

#include <inttypes.h>

#include "base/text.h"

char *lasting_label(const struct profile_function *function)
{
    if (!function->symbol || !strchr(function->symbol, '.'))
        return memory_string(function->label);
    AUTO_FREE char *original = symbol_original(function->symbol);
    AUTO_FREE char *title = function_names_title(
        &(struct function_names){original, function->aliases, function->alias_count});
    return text_printable(title);
}

static uint32_t group_of_name(struct name_groups *groups, const char *name)
{
    uint32_t at = (uint32_t)index_map_text(&groups->names, name) - 1;
    if (at == groups->leaders.count)
        array_push(&groups->leaders, at);
    /* Skipping every other step keeps later searches short. */
    for (uint32_t *leaders = groups->leaders.items; leaders[at] != at; at = leaders[at])
        leaders[at] = leaders[leaders[at]];
    return at;
}

static uint32_t group_of_symbol(struct name_groups *groups, const char *symbol)
{
    AUTO_FREE char *name = symbol_original_name(symbol);
    return group_of_name(groups, name);
}

uint32_t name_groups_find(struct name_groups *groups, const struct profile_function *function)
{
    return function->symbol && strchr(function->symbol, '.')
               ? group_of_symbol(groups, function->symbol)
               : group_of_name(groups, function->name);
}

static void join(struct name_groups *groups, const struct profile_function *function,
                 uint32_t group)
{
    uint32_t own = name_groups_find(groups, function);
    groups->leaders.items[group] = own;
}

void name_groups_add(struct name_groups *groups, const struct profile *profile)
{
    array_each(function, &profile->functions) {
        for (size_t i = 0; i < function->alias_count; i++)
            join(groups, function, group_of_symbol(groups, function->aliases[i]));
        /* With no symbol it is named after its file, which may have another name in each run. */
        if (function->symbol || function->module == NO_INDEX ||
            !profile->modules.items[function->module].build_id)
            continue;
        AUTO_FREE char *place = memory_format(
            "%s+0x%" PRIx64, profile->modules.items[function->module].build_id, function->address);
        join(groups, function, group_of_name(groups, place));
    }
}

void name_groups_free(struct name_groups *groups)
{
    index_map_free(&groups->names);
    array_free(&groups->leaders);
}

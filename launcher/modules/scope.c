#include "launcher/modules/scope.h"

#include <elf.h>

static const char *const SYSTEM_FOLDERS[] = {
    "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/local/lib/", "/usr/local/lib64/",
};

bool scope_has_library(struct scope *scope, const char *path, const struct image *image)
{
    const char *link_name = image ? image_dynamic_string(image, DT_SONAME, 0) : NULL;
    bool named = false;
    array_each(glob, &scope->libraries)
        if (glob_matches(glob->pattern, path) || glob_matches(glob->pattern, basename(path)) ||
            (link_name && glob_matches(glob->pattern, link_name)))
            named = glob->matched = true;
    for (size_t i = 0; i < COUNT_OF(SYSTEM_FOLDERS); i++)
        if (strncmp(path, SYSTEM_FOLDERS[i], strlen(SYSTEM_FOLDERS[i])) == 0)
            return named;
    return true;
}

static bool mark_matches(glob_list *globs, const struct function_names *names)
{
    bool any = false;
    array_each(glob, globs)
        if (function_names_match(names, glob->pattern))
            any = glob->matched = true;
    return any;
}

bool scope_has_function(struct scope *scope, struct function_names names)
{
    bool chosen = !scope->functions.count || mark_matches(&scope->functions, &names);
    return !mark_matches(&scope->excluded, &names) && chosen;
}

#include "launcher/modules/scope.h"

#include "symbols/naming.h"

static const char *const SYSTEM_FOLDERS[] = {
    "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/local/lib/", "/usr/local/lib64/",
};

static bool mark_matches(glob_list *globs, const char *text,
                         bool (*matches)(const char *glob, const char *text))
{
    bool any = false;
    array_each(glob, globs)
        if (matches(glob->pattern, text))
            any = glob->matched = true;
    return any;
}

bool scope_has_library(struct scope *scope, const char *path)
{
    bool named = mark_matches(&scope->libraries, path, glob_matches);
    named |= mark_matches(&scope->libraries, basename(path), glob_matches);
    for (size_t i = 0; i < COUNT_OF(SYSTEM_FOLDERS); i++)
        if (strncmp(path, SYSTEM_FOLDERS[i], strlen(SYSTEM_FOLDERS[i])) == 0)
            return named;
    return true;
}

bool scope_has_function(struct scope *scope, const char *symbol)
{
    if (!symbol)
        return !scope->functions.count;
    bool chosen =
        !scope->functions.count || mark_matches(&scope->functions, symbol, symbol_matches);
    return !mark_matches(&scope->excluded, symbol, symbol_matches) && chosen;
}

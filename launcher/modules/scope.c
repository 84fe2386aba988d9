#include "launcher/modules/scope.h"

#include <elf.h>
#include <sys/param.h>

static const char *const SYSTEM_FOLDERS[] = {
    "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/local/lib/", "/usr/local/lib64/",
};

struct glob glob_of(const char *pattern)
{
    return (struct glob){pattern, .word = glob_word_of(pattern)};
}

static bool matches_file(const struct glob *glob, const char *path)
{
    return path &&
           (glob_matches(glob->pattern, path) || glob_matches(glob->pattern, basename(path)));
}

bool scope_has_program(struct scope *scope, const char *path, const char *run_as)
{
    bool named = !scope->programs.count;
    array_each(glob, &scope->programs)
        if (matches_file(glob, path) || matches_file(glob, run_as))
            named = glob->matched = true;
    return named;
}

bool scope_has_library(struct scope *scope, const char *path, const struct image *image)
{
    const char *link_name = image ? image_dynamic_string(image, DT_SONAME, 0) : NULL;
    bool named = false;
    array_each(glob, &scope->libraries)
        if (matches_file(glob, path) || matches_file(glob, link_name))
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
        if (function_names_may_match(names, &glob->word) &&
            function_names_match(names, glob->pattern))
            any = glob->matched = true;
    return any;
}

uint64_t scope_slow_ns(struct scope *scope, struct function_names names)
{
    uint64_t least = NEVER_SLOW;
    array_each(glob, &scope->slow)
        if (mark_matches(&(glob_list){glob, 1, 1}, &names))
            least = MIN(least, MAX(glob->slow_ns, 1));
    return least;
}

bool scope_has_function(struct scope *scope, struct function_names names)
{
    bool chosen = !scope->functions.count || mark_matches(&scope->functions, &names);
    chosen |= scope_slow_ns(scope, names) != NEVER_SLOW;
    return !mark_matches(&scope->excluded, &names) && chosen;
}

bool scope_excludes_function(struct scope *scope, struct function_names names)
{
    return mark_matches(&scope->excluded, &names);
}

#include "launcher/scope.h"

#include <fnmatch.h>

#include "symbols/demangle.h"

static const char *const SYSTEM_FOLDERS[] = {
    "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/local/lib/", "/usr/local/lib64/",
};

static bool mark_matches(glob_list *globs, const char *text)
{
    bool any = false;
    array_each(glob, globs)
        /* A name such as operator[] or f(char*) is also taken as it is written. */
        if (strcmp(glob->pattern, text) == 0 || fnmatch(glob->pattern, text, 0) == 0)
            any = glob->matched = true;
    return any;
}

bool scope_has_library(struct scope *scope, const char *path)
{
    bool named = mark_matches(&scope->libraries, path);
    named |= mark_matches(&scope->libraries, basename(path));
    for (size_t i = 0; i < COUNT_OF(SYSTEM_FOLDERS); i++)
        if (strncmp(path, SYSTEM_FOLDERS[i], strlen(SYSTEM_FOLDERS[i])) == 0)
            return named;
    return true;
}

/* Cuts "ns::f(int) const" to "ns::f". */
static void cut_parameters(char *name)
{
    char *end = strrchr(name, ')');
    for (unsigned depth = 0; end && end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (depth == 0) {
            *end = '\0';
            return;
        }
    }
}

static bool is_clone_suffix(const char *word)
{
    static const char *const WORDS[] = {"isra",       "part", "constprop",   "cold", "lto_priv",
                                        "localalias", "llvm", "specialized", "abi0"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strcmp(word, WORDS[i]) == 0)
            return true;
    return word[0] && !word[strspn(word, "0123456789")];
}

/* A function goes by its symbol, and by its demangled name with and without parameters. A clone
 * also goes by the names of its original. */
static bool mark_function(glob_list *globs, const char *symbol)
{
    if (!globs->count)
        return false;
    AUTO_FREE char *stem = memory_string(symbol);
    bool any = false;
    for (char *suffix = stem; suffix;) {
        AUTO_FREE char *name = demangle(stem);
        any |= mark_matches(globs, stem);
        any |= mark_matches(globs, name);
        cut_parameters(name);
        any |= mark_matches(globs, name);
        suffix = strrchr(stem, '.');
        if (suffix && !is_clone_suffix(suffix + 1))
            suffix = NULL;
        if (suffix)
            *suffix = '\0';
    }
    return any;
}

bool scope_has_function(struct scope *scope, const char *symbol)
{
    if (!symbol)
        return !scope->functions.count;
    bool chosen = !scope->functions.count || mark_function(&scope->functions, symbol);
    return !mark_function(&scope->excluded, symbol) && chosen;
}

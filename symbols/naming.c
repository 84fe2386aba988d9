#include "symbols/naming.h"

#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "symbols/demangle.h"

bool glob_matches(const char *glob, const char *text)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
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

/* Returns whether there was one. */
static bool cut_clone_suffix(char *symbol)
{
    char *dot = strrchr(symbol, '.');
    if (!dot || !is_clone_suffix(dot + 1))
        return false;
    *dot = '\0';
    return true;
}

bool symbol_matches(const char *glob, const char *symbol)
{
    AUTO_FREE char *stem = memory_string(symbol);
    do {
        AUTO_FREE char *name = demangle(stem);
        if (glob_matches(glob, stem) || glob_matches(glob, name))
            return true;
        cut_parameters(name);
        if (glob_matches(glob, name))
            return true;
    } while (cut_clone_suffix(stem));
    return false;
}

char *symbol_original(const char *symbol)
{
    char *stem = memory_string(symbol);
    while (cut_clone_suffix(stem))
        continue;
    return stem;
}

#include "report/tui/search.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

/* How many characters at `at` stand for anything. */
static size_t wildcard_length(const char *at)
{
    return *at == '*' ? 1 : at[0] == '.' && at[1] == '.' ? strspn(at, ".") : 0;
}

bool search_matches(const char *pattern, const char *text)
{
    char piece[SEARCH_MAX_SIZE];
    bool minds_case = strpbrk(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    while (*pattern) {
        size_t length = 0;
        while (*pattern && !wildcard_length(pattern))
            piece[length++] = *pattern++;
        piece[length] = '\0';
        pattern += wildcard_length(pattern);
        if (!(text = minds_case ? strstr(text, piece) : strcasestr(text, piece)))
            return false;
        text += length;
    }
    return true;
}

bool search_matches_name(const char *pattern, const char *name, const char *suffix)
{
    AUTO_FREE char *whole = suffix && *suffix ? memory_format("%s %s", name, suffix) : NULL;
    return search_matches(pattern, whole ?: name);
}

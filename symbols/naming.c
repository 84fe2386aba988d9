#include "symbols/naming.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/short_names.h"

#define MAX_NAMES_IN_TITLE 3

bool glob_matches(const char *glob, const char *text)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

/* Cuts "f<int>" or "f[abi:cxx11]" to "f". Returns whether there was such an ending. */
static bool cut_decoration(char *name)
{
    char *at = name + strlen(name);
    if (at == name || !strchr(">]", at[-1]))
        return false;
    const char *brackets = at[-1] == '>' ? "<>" : "[]";
    for (unsigned depth = 0; --at > name;) {
        depth += (*at == brackets[1]) - (*at == brackets[0]);
        if (depth == 0) {
            *at = '\0';
            return true;
        }
    }
    return false;
}

static bool name_matches(const char *glob, const char *symbol)
{
    if (glob_matches(glob, symbol))
        return true;
    AUTO_FREE char *whole = demangle(symbol);
    if (strcmp(whole, symbol) == 0)
        return false;
    if (glob_matches(glob, whole))
        return true;
    AUTO_FREE char *bare = demangle_bare(symbol);
    do {
        if (glob_matches(glob, bare))
            return true;
    } while (cut_decoration(bare));
    return false;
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
        if (name_matches(glob, stem))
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

bool title_is_printed_as(const char *title, const char *text)
{
    if (!name_may_be_shortened(text))
        return false;
    AUTO_FREE char *label = text_printable(title);
    AUTO_FREE char *printable = text_printable(text);
    return name_is_shortened(printable, label);
}

/* A diff prints a clone under the name of its original. */
static bool is_printed_as(struct function_names names, const char *text)
{
    AUTO_FREE char *title = function_names_title(&names);
    if (title_is_printed_as(title, text))
        return true;
    AUTO_FREE char *original = symbol_original(names.symbol);
    if (!strcmp(original, names.symbol))
        return false;
    names.symbol = original;
    AUTO_FREE char *original_title = function_names_title(&names);
    return title_is_printed_as(original_title, text);
}

bool function_names_match(const struct function_names *names, const char *glob)
{
    for (size_t i = 0; i < names->alias_count; i++)
        if (symbol_matches(glob, names->aliases[i]))
            return true;
    return names->symbol && (symbol_matches(glob, names->symbol) ||
                             (name_may_be_shortened(glob) && is_printed_as(*names, glob)));
}

struct glob_word glob_word_of(const char *glob)
{
    static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    /* Letters after a bracket may be a choice. Those after the other marks may be a report's own:
     * an escape or its second half, a tag, or a count of aliases. */
    static const char *const ENDS[] = {"[", "\\", "...", "#", NAME_SEPARATOR};
    const char *end = glob + strlen(glob);
    for (size_t i = 0; i < COUNT_OF(ENDS); i++)
        end = MIN(end, strstr(glob, ENDS[i]) ?: end);
    struct glob_word longest = {""};
    for (const char *at = glob; (at += strcspn(at, LETTERS)) < end; at += strspn(at, LETTERS)) {
        struct glob_word word = {""};
        memcpy(word.text, at, MIN(strspn(at, LETTERS), sizeof word.text - 1));
        if (strlen(word.text) > strlen(longest.text) && demangle_keeps_word(word.text))
            longest = word;
    }
    return longest;
}

bool function_names_may_match(const struct function_names *names, const struct glob_word *word)
{
    for (size_t i = 0; i < names->alias_count; i++)
        if (demangle_may_give_word(names->aliases[i], word->text))
            return true;
    return names->symbol && demangle_may_give_word(names->symbol, word->text);
}

/* The variants of a C++ constructor have one name. So have a function and its .localalias. A
 * library's inner name for a function starts with an underscore and holds the public name. */
static bool respells(const char *alias, const char *name)
{
    return strcmp(alias, name) == 0 || (alias[0] == '_' && strstr(alias, name + strspn(name, "_")));
}

char *symbol_original_name(const char *symbol)
{
    AUTO_FREE char *original = symbol_original(symbol);
    return demangle(original);
}

char *function_names_title(const struct function_names *names)
{
    char *title = demangle(names->symbol);
    if (!names->alias_count)
        return title;
    char *shown[MAX_NAMES_IN_TITLE] = {symbol_original_name(names->symbol)};
    size_t count = 1, left_out = 0;
    for (size_t i = 0; i < names->alias_count; i++) {
        AUTO_FREE char *alias = symbol_original_name(names->aliases[i]);
        bool is_new = true;
        for (size_t j = 0; j < count; j++)
            is_new &= !respells(alias, shown[j]);
        if (is_new && count == MAX_NAMES_IN_TITLE) {
            left_out++;
        } else if (is_new) {
            AUTO_FREE char *start = title;
            title = memory_format("%s" NAME_SEPARATOR "%s", start, alias);
            shown[count++] = TAKE(alias);
        }
    }
    while (count)
        free(shown[--count]);
    if (!left_out)
        return title;
    AUTO_FREE char *start = title;
    return memory_format("%s" NAME_SEPARATOR "%zu more", start, left_out);
}

bool symbol_is_start_up(const char *symbol)
{
    static const char *const NAMES[] = {"_init",
                                        "_fini",
                                        "call_weak_fn",
                                        "frame_dummy",
                                        "register_tm_clones",
                                        "deregister_tm_clones",
                                        "__do_global_dtors_aux",
                                        "__libc_csu_init",
                                        "__libc_csu_fini",
                                        "__do_init",
                                        "__do_fini"};
    for (size_t i = 0; symbol && i < COUNT_OF(NAMES); i++)
        if (strcmp(symbol, NAMES[i]) == 0)
            return true;
    return false;
}

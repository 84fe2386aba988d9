/* The names that users may call a function by. */
#pragma once

#include "base/memory.h"
#include "base/types.h"

/* All the symbols of one piece of code. They are mangled. */
struct function_names {
    const char *symbol; /* The one that users would sooner expect, or NULL if there is none. */
    const char *const *aliases;
    size_t alias_count;
};

/* What joins the names in a title. */
#define NAME_SEPARATOR " or "

/* Whether the text matches the glob, or equals it, as operator[] and f(char*) need. */
bool glob_matches(const char *glob, const char *text);

/* A function goes by its symbol, by its demangled name, and by that name less its return type and
 * parameters, and then less its template arguments. A clone also goes by the names of its original.
 */
bool symbol_matches(const char *glob, const char *symbol);

/* Whether a report may print this title as `text`: made printable, and shortened to some width. */
bool title_is_printed_as(const char *title, const char *text);

/* Whether any of the symbols matches, or a report may print the function's title that way. */
bool function_names_match(const struct function_names *names, const char *glob);

/* Letters that are in a symbol of every function that a glob can match, or none. Looking for them
 * first spares demangling nearly all others. */
struct glob_word {
    char text[24];
};

struct glob_word glob_word_of(const char *glob);
bool function_names_may_match(const struct function_names *names, const struct glob_word *word);

/* What to call a function that has a symbol: "apples or pears", demangled. An alias is left out if
 * it only respells a name, as __libc_malloc does, and a long list ends in a count. The caller frees
 * the result. */
NEVER_NULL char *function_names_title(const struct function_names *names);

/* The symbol that a clone such as f.isra.0 was made from, or else a copy. The caller frees it. */
NEVER_NULL char *symbol_original(const char *symbol);

/* The same, demangled. */
NEVER_NULL char *symbol_original_name(const char *symbol);

/* Whether the compiler or the C library links this function into every program, to run its
 * constructors and destructors. Accepts NULL. */
bool symbol_is_start_up(const char *symbol);

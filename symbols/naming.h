/* The names that users may call a function by. */
#pragma once

#include "base/memory.h"
#include "base/types.h"

/* Whether the text matches the glob, or equals it, as operator[] and f(char*) need. */
bool glob_matches(const char *glob, const char *text);

/* A function goes by its symbol, by its demangled name, and by that name less its return type and
 * parameters, and then less its template arguments. A clone also goes by the names of its original.
 */
bool symbol_matches(const char *glob, const char *symbol);

/* The symbol that a clone such as f.isra.0 was made from, or else a copy. The caller frees it. */
NEVER_NULL char *symbol_original(const char *symbol);

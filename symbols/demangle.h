/* C++, Rust and D symbols as people write them. */
#pragma once

#include "base/memory.h"
#include "base/types.h"

/* The caller frees the result. A symbol that is not mangled, or whose name would pass 256 KiB,
 * comes back as a copy. */
NEVER_NULL char *demangle(const char *symbol);

/* The same with no return type and no parameters. */
NEVER_NULL char *demangle_bare(const char *symbol);

/* Whether a name that has this run of letters in it can only come from a symbol that has it too, so
 * that others need no demangling. Not so for a word that a demangler adds, such as "const". */
bool demangle_keeps_word(const char *word);

/* Whether the symbol may give such a name. */
bool demangle_may_give_word(const char *symbol, const char *word);

/* C++, Rust and D symbols as people write them. */
#pragma once

#include "base/memory.h"

/* The caller frees the result. A symbol that is not mangled, or whose name would pass 256 KiB,
 * comes back as a copy. */
NEVER_NULL char *demangle(const char *symbol);

/* The same with no return type and no parameters. */
NEVER_NULL char *demangle_bare(const char *symbol);

/* C++ and Rust symbols as people write them. */
#pragma once

#include "base/memory.h"

/* The caller frees the result. A symbol that is not mangled comes back as a copy. */
NEVER_NULL char *demangle(const char *symbol);

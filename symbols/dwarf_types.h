/* Turns DWARF's types into those of base/value_type.h. */
#pragma once

#include "base/index_map.h"
#include "base/value_type.h"
#include "symbols/dwarf_index.h"

/* Start with `file` and `pool` set, and the rest zeroed. */
struct dwarf_types {
    const struct dwarf_file *file;
    struct obstack *pool;
    struct index_map known; /* Into `types`. */
    ARRAY(const struct value_type *) types;
};

/* The type of a parameter, a member or a function's result. NULL for void. What is not understood
 * is VALUE_OPAQUE. */
const struct value_type *dwarf_types_of(struct dwarf_types *types, Dwarf_Die *owner);

/* The types stay in the pool. */
void dwarf_types_free(struct dwarf_types *types);

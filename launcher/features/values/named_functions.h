/* Finds the functions of a module that -a names. */
#pragma once

#include "launcher/modules/module.h"

struct named_function {
    uint32_t index;                /* In image_functions. */
    const struct value_spec *spec; /* The last with a prototype that names it, or else the last. */
    const char *name;              /* The symbol by which it was named. */
};

typedef ARRAY(struct named_function) named_functions;

/* By address. Marks the globs that match. The caller frees the array. */
named_functions named_functions_find(struct scope *scope, const struct module *module);

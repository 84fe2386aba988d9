/* Reads what the user gives to -a: a glob, or a C prototype with a glob for the function's name. */
#pragma once

#include "base/error.h"
#include "base/value_type.h"

struct prototype {
    const char *glob;
    const struct function_type *type; /* NULL if the text is only a glob. */
};

/* The results live in `pool`. An error names the column of the mistake. */
MUST_CHECK struct error *prototype_parse(const char *text, struct obstack *pool,
                                         struct prototype *out);

/* The parameters and the result of a function, and where they are when it is called and when it
 * returns. A place that is in any doubt is left unknown. */
#pragma once

#include "arch/convention.h"
#include "symbols/image.h"

/* All of it lives in a pool. */
struct placed_function {
    struct function_type type;
    struct place *parameters;
    struct place result;
};

/* An image's debug information, as far as it has been read. For one thread at a time. */
struct parameters;

/* What it gives out lives in `pool`. */
struct parameters *parameters_open(struct image *image, struct obstack *pool);

/* Why there is debug information that cannot be read, or NULL. */
const char *parameters_problem(const struct parameters *parameters);

/* `function` indexes image_functions. False if the debug information does not describe it. */
bool parameters_find(struct parameters *parameters, uint32_t function, struct placed_function *out);

/* Accepts NULL. */
void parameters_close(struct parameters *parameters);

/* For a function that the user has given a type. `symbol` may be NULL. */
struct placed_function parameters_from_prototype(const struct function_type *type,
                                                 const char *symbol, struct obstack *pool);

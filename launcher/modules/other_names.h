/* What -f and -x can name other than by a function's own symbols. */
#pragma once

#include "launcher/modules/module.h"

/* Changes `wanted` in the image's functions: -f takes all that an IFUNC of that name may choose,
 * and both options take the MODULE+0xADDRESS that reports print for a function with no symbol. */
void other_names_apply(struct scope *scope, struct image *image, struct code_function *functions);

/* The file name of a library that got no probes, and exports a function that matches. Or NULL. */
const char *other_names_find_library(const struct modules *modules, const char *pattern);

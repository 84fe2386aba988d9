/* The other names of an image's functions. A source file can give a function several names, and a
 * linker can fold functions with identical code into one. */
#pragma once

#include "symbols/candidates.h"

/* Replaces the image's aliases. Its functions must have their symbols already. */
void aliases_collect(struct image *image, const candidate_array *candidates);

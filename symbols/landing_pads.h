/* Where the unwinder resumes a function, to catch an exception or to clean up. */
#pragma once

#include "symbols/image.h"

/* Calls `visit` for each landing pad of the image, maybe more than once. */
void landing_pads_each(struct image *image, void (*visit)(void *context, link_addr pad),
                       void *context);

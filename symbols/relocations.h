/* What the dynamic loader writes into an image. */
#pragma once

#include "symbols/image.h"

struct relocation {
    link_addr place;
    link_addr target;   /* The address in this image that it refers to, or 0. */
    const char *symbol; /* Or NULL. */
};

void relocations_each(struct image *image,
                      void (*visit)(void *context, const struct relocation *relocation),
                      void *context);

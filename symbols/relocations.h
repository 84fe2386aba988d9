/* What the dynamic loader writes into an image. */
#pragma once

#include "symbols/image.h"

struct relocation {
    link_addr place;    /* Where the loader writes. */
    link_addr target;   /* The address in this image that it refers to, or 0. */
    const char *symbol; /* Or NULL. */
};

/* Where the pointer at `place` leads once the image is loaded, or 0. Linkers differ in whether they
 * leave that in the file's bytes or only in a relocation. */
link_addr relocations_pointer_at(struct image *image, link_addr place);

/* The same, with the symbol that it refers to. */
struct relocation relocations_at(struct image *image, link_addr place);

/* Calls `visit` for each dynamic relocation, those of the PLT and the packed ones included. */
void relocations_each(struct image *image,
                      void (*visit)(void *context, const struct relocation *relocation),
                      void *context);

/* Whether the loader writes to the code. */
bool relocations_change_code(struct image *image);

/* Opens an image's DWARF for libdw, wherever its parts are kept and however they are compressed. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/image.h"

struct dwarf_file {
    Dwarf *dwarf; /* NULL if there is none that can be read. */
    /* If DWARF exists but not all of it can be read: the reason, worded to be part of a message.
     * Otherwise NULL. */
    char *problem;

    /* The file into which dwz moved the shared part of its DWARF is missing. So it has its lines,
     * but not all of its names. */
    bool lacks_supplement;

    /* What `dwarf` reads from. */
    struct image *reopened, *supplement_image;
    Dwarf *supplement;
};

/* From the image itself, or else from its debug file. */
struct dwarf_file dwarf_file_open(struct image *image);

/* Moves `die` to the entry that its attribute refers to. False if there is none. */
bool dwarf_file_follow(const struct dwarf_file *file, Dwarf_Die *die, unsigned attribute_name);

void dwarf_file_close(struct dwarf_file *file);

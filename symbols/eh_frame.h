/* The entries of an image's .eh_frame: which code each describes, and where its landing pads are.
 * cfi.h has what their instructions say. Several threads may call at once. */
#pragma once

#include "base/cursor.h"
#include "symbols/image.h"

/* A frame description entry, or FDE. It takes what many have in common from a CIE. */
struct fde {
    link_addr start;
    uint64_t size;
    link_addr lsda;         /* Its table of landing pads, or 0. */
    const uint8_t *program; /* Its instructions. */
    uint32_t program_size;
    uint32_t cie; /* The index of its common information entry. */
    bool signal_frame;
};

/* By address. */
const struct fde *eh_frame_fdes(struct image *image, size_t *count);

/* The entry that covers `address`, or NULL. */
const struct fde *eh_frame_fde_at(struct image *image, link_addr address);

/* Reads a number in a DW_EH_PE_ encoding, as landing-pad tables also use. `here` is the address of
 * the cursor's next byte. Zero stays zero, DW_EH_PE_omit reads nothing, and an indirect pointer is
 * not followed. Any other base than none or `here` fails the cursor. */
uint64_t eh_frame_read_pointer(struct cursor *cursor, uint8_t encoding, link_addr here);

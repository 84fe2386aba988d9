/* An image's .eh_frame: which code it describes, and where that code keeps its frame. Several
 * threads may call at once. */
#pragma once

#include "base/cursor.h"
#include "symbols/image.h"

/* A frame description entry. */
struct fde {
    link_addr start;
    uint64_t size;
    link_addr lsda; /* Its table of landing pads, or 0. */
    const uint8_t *program;
    uint32_t program_size, cie;
    bool signal_frame, in_debug_frame;
};

/* How to find the canonical frame address: the stack pointer before the call. */
struct cfa_rule {
    enum {
        CFA_UNKNOWN,
        CFA_REGISTER,
        CFA_EXPRESSION
    } kind;
    uint32_t dwarf_register; /* With CFA_REGISTER, it is this register plus `offset`. */
    int64_t offset;
    bool outermost; /* There is no return address: this is the root of a thread. */
};

/* By address. */
const struct fde *eh_frame_fdes(struct image *image, size_t *count);

/* The entry that covers `address`, or NULL. */
const struct fde *eh_frame_fde_at(struct image *image, link_addr address);

/* The same in .debug_frame, which is all that code built with -g but without unwind tables has. */
const struct fde *debug_frame_fde_at(struct image *image, link_addr address);

/* The rule before the instruction at `address` runs. It replays the entry up to there, at a few
 * nanoseconds a row. `fde` may be NULL, which gives CFA_UNKNOWN. */
struct cfa_rule eh_frame_cfa(const struct image *image, const struct fde *fde, link_addr address);

/* Reads a number in a DW_EH_PE_ encoding, as landing-pad tables also use. `here` is the address of
 * the cursor's next byte. Zero stays zero, DW_EH_PE_omit reads nothing, and an indirect pointer is
 * not followed. Any other base than none or `here` fails the cursor. */
uint64_t eh_frame_read_pointer(struct cursor *cursor, uint8_t encoding, link_addr here);

int64_t eh_frame_read_sleb(struct cursor *cursor);

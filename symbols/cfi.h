/* What an image's unwind tables, its call frame information, say about an address. libdw interprets
 * them. Several threads may call at once. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/eh_frame.h"

/* The row for `address` in .eh_frame, or else in .debug_frame, which is all that code built with -g
 * but without unwind tables has. NULL if neither has one. The caller frees it. */
Dwarf_Frame *cfi_row_at(struct image *image, link_addr address);

/* Whether the row says that there is no return address, as at the root of a thread. */
bool cfi_row_is_outermost(Dwarf_Frame *row);

/* How far above the stack pointer the row's CFA is. False if it goes by anything else. */
bool cfi_row_stack_offset(Dwarf_Frame *row, uint64_t *offset);

enum cfi_frame {
    CFI_FRAME_UNKNOWN,
    CFI_FRAME_NONE,      /* The stack is as a call leaves it. */
    CFI_FRAME_MADE,      /* The function has put more on it. */
    CFI_FRAME_OUTERMOST, /* There is no caller. */
};

/* The state of the stack before the instruction at `address` runs. `fde` is the entry that covers
 * `address`, or NULL. It is fast enough to be asked of the start of every function. */
enum cfi_frame cfi_frame_at(struct image *image, const struct fde *fde, link_addr address);

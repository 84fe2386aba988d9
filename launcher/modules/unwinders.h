/* A large C++ or Rust library has more landing pads than functions. Four probes in libgcc_s, where
 * it jumps to a pad, log the same events as one on each of them would. */
#pragma once

#include "arch/planner.h"
#include "symbols/image.h"

/* Whether the image offers an unwinder to other modules. */
bool unwinders_include(struct image *image);

/* Whether this is the name of one of an unwinder's functions that end in a jump to a landing pad.
 */
bool unwinders_resume_in(const char *name);

/* Adds those jumps. Adds nothing unless all of them are found. */
void unwinders_add_jumps(struct image *image, address_array *jumps);

/* Whether the plan, which may be NULL, has a probe on each of them. */
bool unwinders_are_probed(struct image *image, const struct plan *plan);

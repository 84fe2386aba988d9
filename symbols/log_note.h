/* The ELF note that include/cyg-profile.h leaves in a module that uses its calls. */
#pragma once

#include "symbols/image.h"

struct log_note {
    link_addr notify; /* The function that is called with the state after each switch. */
    link_addr home;   /* A pointer to the state. */
};

/* All zero if there is none. */
struct log_note log_note_of(const struct image *image);

/* The names that point into an image's code, from which its function table is built. */
#pragma once

#include "base/array.h"
#include "symbols/image.h"

/* Names and FDEs lie in no order of address, so loops fetch them this many items ahead. */
#define PREFETCH_DISTANCE 16

/* From the weakest claim on an address to the strongest. */
enum candidate_kind {
    CANDIDATE_DATA,
    CANDIDATE_LABEL,    /* Has no type: it may be code or data. */
    CANDIDATE_RESOLVER, /* An IFUNC, whose name is that of the function that it chooses. */
    CANDIDATE_FUNCTION,
    CANDIDATE_PLT,
};

struct candidate {
    link_addr address;
    const char *name;
    uint32_t size;
    uint32_t source_file; /* Local names with the same number come from the same file. */
    uint8_t kind;
    bool local, exported, obsolete;
};

typedef ARRAY(struct candidate) candidate_array;

/* By address. The caller frees the array. */
candidate_array candidates_collect(struct image *image);

/* Of two names for one address, whether users would sooner expect `a`: malloc, not
 * __libc_malloc. */
bool candidate_is_better(const struct candidate *a, const struct candidate *b);

/* The end of the run of code that holds `address`, or 0 if it is not in code. */
link_addr code_end_after(const struct image *image, link_addr address);

/* Marks the .cold parts in the image's function table, and gives them their parents. */
void link_cold_parts(struct image *image, const candidate_array *candidates);

/* Joins the copies of a function that is linked into several modules, as a library is into each of
 * its test programs. It ran if any copy did, and may have if any module has it inlined. */
#pragma once

#include "report/profile/probed.h"
#include "symbols/definitions.h"

struct probed_copy {
    struct probed_function function; /* With no outcome yet. */
    uint64_t origin;                 /* Its definition's. */
    bool ran, lacks_probe;
};

/* A zeroed one is empty. */
struct probed_copies {
    struct inlined_set inlined; /* For the definitions of every module. */
    ARRAY(struct probed_copy) joined;
    struct index_map by_source;
    struct index_map spellings; /* Numbers the paths of sources, for `real_paths`. */
    ARRAY(char *) real_paths;
};

/* Takes over the copy's strings. */
void probed_copies_add(struct probed_copies *copies, struct probed_copy copy);

/* Moves the functions to `out`, but for those of which a copy had no probe, and frees the rest. */
void probed_copies_finish(struct probed_copies *copies, struct probed_functions *out);

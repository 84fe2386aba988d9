/* Every function that had a probe, whether or not it ran. A recording has only the addresses of
 * those that did not, so their names come from the module's file. */
#pragma once

#include "report/profile/profile.h"

enum probed_outcome {
    PROBED_RAN,           /* It, or a clone that the compiler made of it. */
    PROBED_NEVER_RAN,     /* It was never called, and is inlined nowhere. */
    PROBED_INLINED,       /* It was never called, but may have run where it was inlined. */
    PROBED_NO_DEBUG_INFO, /* It was never called, and nothing tells whether it was inlined. */
};

/* A function with its clones, and its copies in other modules. */
struct probed_function {
    uint32_t module; /* The first that has it. */
    link_addr address;
    uint64_t size, calls;
    bool shares_calls; /* Its code goes by another name too, so the calls may be that one's. */
    char *symbol;      /* Mangled, or NULL. */
    char *label;       /* Printable. */
    char *file;        /* Where it is defined, or NULL. */
    uint32_t line;
    enum probed_outcome outcome;
};

static inline void probed_function_free(struct probed_function *function)
{
    free(function->symbol);
    free(function->label);
    free(function->file);
}

/* A module that had probes, but whose functions are not listed. */
struct left_out_module {
    uint32_t module;
    const char *reason;
};

struct probed_functions {
    ARRAY(struct probed_function) listed; /* By module, then by address. */
    ARRAY(struct left_out_module) left_out;
};

/* Takes in one recording's list of a module's probes: each address less the one before it. Only
 * functions that are in every list of their module are kept. */
void probed_add_list(struct profile_module *module, const uint64_t *gaps, size_t count);

/* Those in focus, but for what the compiler generated. Leaves out a function if a clone or a copy
 * of it had no probe. Fails if the recordings have no such lists, or a module's file is not to be
 * found. */
MUST_CHECK struct error *probed_functions_read(const struct profile *profile,
                                               struct probed_functions *functions);

void probed_functions_free(struct probed_functions *functions);

/* Steps from a frame to its caller by the unwind tables. Samples come back to the same addresses,
 * so libdw is asked once for each, and its answer is kept. */
#pragma once

#include <elfutils/libdw.h>

#include "arch/frame.h"
#include "base/array.h"
#include "symbols/image.h"

/* Where the caller's value of a register is: a location of `count` operations. */
struct saved_register {
    unsigned number;
    size_t count;
};

/* What the tables say about one address. */
struct frame_rule {
    bool outermost;         /* There is no caller. */
    bool signal_frame;      /* The "caller" is the code that a signal interrupted. */
    unsigned return_column; /* The register that gives the caller's PC. */
    size_t uncounted;       /* The bytes of the frame that lie above the table's CFA. */
    size_t cfa_count;
    ARRAY(struct saved_register) saved; /* All other registers are the same in the caller. */
    ARRAY(Dwarf_Op) operations;         /* Those of the CFA, and then of each saved register. */
};

struct kept_rule;

/* A zeroed one is ready for use. The images that it is asked about must outlive it. */
struct frame_rules {
    struct kept_rule *kept;
};

void frame_rules_free(struct frame_rules *rules);

/* NULL if the tables say nothing usable. The result holds until the next call. */
const struct frame_rule *frame_rules_find(struct frame_rules *rules, struct image *image,
                                          link_addr address);

/* Turns `registers` into the caller's. False if its PC or stack pointer cannot be found. */
bool frame_rule_apply(const struct frame_rule *rule, struct frame_registers *registers,
                      memory_reader *read, void *context);

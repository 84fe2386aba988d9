/* Follows control flow within one part. It writes only that part's facts, so different threads can
 * walk different parts; what it finds out about other addresses is handed back as references. */
#pragma once

#include "arch/planner/code.h"

struct walker {
    const struct code *code;
    struct decoder *decoder;
    address_array pending;
    reference_array references;
};

/* Proves what is reached from the part's start, and guesses at the instructions of the rest. */
void flow_begin(struct walker *walker, struct part *part);

/* Proves what is reached from `address`. */
void flow_follow(struct walker *walker, struct part *part, link_addr address);

/* Once nothing more can be proved: marks padding, and refers to whatever the remaining bytes would
 * branch to if they were code. */
void flow_finish(struct walker *walker, struct part *part);

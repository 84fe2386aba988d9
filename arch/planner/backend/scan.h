/* Searches of undecoded code, many times as fast as decoding. They find all that is there, and
 * some bytes that only look like it. */
#pragma once

#include "arch/planner/code.h"

enum scan_find {
    SCAN_SYSCALL = 1,
    SCAN_SPECIAL_REGISTER = 2, /* A switch of stacks, or a use of the ring register. */
    SCAN_REFERENCE = 4,        /* To one of the `targets`, which are functions or slots. */
};

/* What the part may have, as bits of enum scan_find. */
unsigned scan_part(const struct part *part, struct decoder *decoder, const address_array *targets);

bool scan_may_load_constant(const struct part *part, uint32_t constant);

/* Whether the part may jump to an address outside it for which `is_wanted` is true. Short jumps,
 * which reach no further than SCAN_NEAR, are not looked for. */
#define SCAN_NEAR 512
bool scan_far_jumps(const struct part *part, struct decoder *decoder,
                    bool (*is_wanted)(const void *context, link_addr target), const void *context);

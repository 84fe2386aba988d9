/* Works out, without running it, which functions an IFUNC resolver may choose. Running it would be
 * a call that the program did not make, and a lazily bound one may run at any time. */
#pragma once

#include "arch/planner.h"

struct resolver {
    link_addr address;
    const uint8_t *bytes;
    size_t size;
    /* What the word at `place` is sure to hold, or 0. */
    link_addr (*constant_at)(void *context, link_addr place);
    void *context;
};

/* Adds the addresses that it may return. False if it may also return one that cannot be told. */
bool resolver_find_choices(const struct resolver *resolver, address_array *choices);

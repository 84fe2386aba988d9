/* How long the launcher naps. Stubs cannot wake it, so it must come back before a ring fills or a
 * request has waited long; but each waking costs a core that the program may want. */
#pragma once

#include "base/types.h"

struct pace {
    unsigned core_count;
    uint64_t nap_ns;     /* What the rings allow. */
    uint64_t events_ns;  /* When a ring last had events to read. */
    uint64_t request_ns; /* When requests last became likely. */
    uint64_t exec_ns;
};

struct pace pace_start(unsigned core_count);

/* A thread has started or made a request, so that more requests are likely soon. */
void pace_expect_requests(struct pace *pace, bool is_exec);

/* `fullest` is the largest share of a ring that was found unread since the last nap, in percent. */
uint64_t pace_next_nap(struct pace *pace, unsigned fullest, size_t thread_count);

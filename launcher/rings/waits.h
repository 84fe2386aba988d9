/* What a ring tells of the waits of its thread in the runtime. */
#pragma once

#include "launcher/rings/arena.h"

/* Whether its thread waits in the runtime. Accepts NULL. */
static inline bool ring_keeps_waiting(const struct ring *ring)
{
    return ring_request(ring) || (ring && ring->header->full);
}

/* The rounds that its thread, which is stopped, has waited since the last call. Accepts NULL. */
static inline uint64_t ring_take_spins(struct ring *ring)
{
    return ring ? __atomic_exchange_n(&ring->header->spins, 0, __ATOMIC_RELAXED) : 0;
}

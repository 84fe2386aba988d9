/* Replays rings on their shadow stacks. drain.c decides which thread does that, and when. */
#pragma once

#include "launcher/drain/thread_events.h"
#include "launcher/rings/arena.h"

/* Replays up to `most` closed segments, and notes whether a worker could go on from there. False if
 * it stopped at a sequence number of `limit` or more. It needs no state lock. */
bool reading_some(struct thread_events *events, uint32_t most, uint64_t limit);

/* Replays all that the last ring_look has seen. False if it stopped at a sequence number of `limit`
 * or more. */
bool reading_all(struct thread_events *events, uint64_t limit);

/* Replays all rings of the arena, with their numbered events in order. None may be lent. */
void reading_in_order(struct arena *arena);

/* What a worker does with a ring: it reads until it has caught up, or has been round once. */
void reading_for_loan(struct loan *loan, struct compressor *compressor);

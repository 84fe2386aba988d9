/* A tick of the sampler: which threads it polls, and which of those it stops. */
#pragma once

#include "launcher/features/sampling/sampling.h"

/* A thread that has not run for this long is seldom polled. */
#define IDLE_AFTER_NS (250 * NS_PER_MS)

/* Ticks poll a thread while it is in a queue. Which one it joins follows from its last poll. */
void tick_join_queue(struct sampler *sampler, struct thread_sampling *sampling);
void tick_leave_queue(struct thread_sampling *sampling);

/* Also keeps the thread's name, its core and its page faults up to date. */
struct run_state tick_read_state(const struct sampler *sampler, struct thread_sampling *sampling);

/* Returns when to call it again. */
uint64_t tick_if_due(struct sampler *sampler, uint64_t now_ns);

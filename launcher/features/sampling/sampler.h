/* Timer samples: which threads to stop and when, and what is recorded of each stop. */
#pragma once

#include "launcher/modules/module.h"
#include "launcher/target/thread.h"

struct sampler;

/* With `hz` 0 it takes no samples. */
struct sampler *sampler_create(struct modules *modules, uint32_t hz, bool wall);

/* The thread has its record. An exec removes the thread and adds it again. */
void sampler_add_thread(struct sampler *sampler, struct thread *thread);

/* Called at the thread's exit stop if it has one, else after its death; its space is still open. */
void sampler_remove_thread(struct sampler *sampler, struct thread *thread);

/* Calls thread_interrupt on the threads that are due. Returns when to call it again. */
uint64_t sampler_tick(struct sampler *sampler, uint64_t now_ns);

/* At each stop that thread_interrupt caused, for whatever reason: copies what a sample needs. */
void sampler_capture(struct sampler *sampler, struct thread *thread, enum stop_kind kind);

/* After the thread was resumed: does the rest of the work on what was captured. */
void sampler_digest(struct sampler *sampler);

/* Whether the thread is on a core or waiting for one. */
bool sampler_finds_runnable(struct thread *thread);

/* The latest time at which the thread's present wait in the kernel can have begun, or 0. */
uint64_t sampler_blocked_since(const struct thread *thread);

/* Call it when ticks start again after a pause, so that the pause is charged to nothing. */
void sampler_resume(struct sampler *sampler);

/* Has the source position of `address` recorded at the end, as for a sampled one. */
void sampler_want_line(struct sampler *sampler, struct module *module, link_addr address);

uint64_t sampler_sample_count(const struct sampler *sampler);

/* Writes what was summed since the last call. */
void sampler_checkpoint(struct sampler *sampler);

/* Writes the rest, and frees the sampler. */
void sampler_finish(struct sampler *sampler);

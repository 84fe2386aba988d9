/* Finds the live blocks of one address space that no pointer reaches, at its exit or its detach.
 *
 * The roots are the threads' registers and all memory that the process has written, less what is
 * known to hold only stale pointers: the allocator's own memory, the unused ends of stacks, and the
 * launcher's. Whatever is in doubt stays a root, so an error can hide a leak but not invent one.
 * Where the live set itself is in doubt, there is no search, and the recording says why. */
#pragma once

#include "launcher/features/heap/heap.h"
#include "launcher/probes/probed_thread.h"

struct leak_search;

/* `heap` is recorded under `process`, and must outlive the search. */
struct leak_search *leak_search_create(struct heap *heap, const struct process *process);

/* For a fork child, after heap_inherit. */
void leak_search_inherit(struct leak_search *search, const struct leak_search *of_parent,
                         const struct process *parent);

/* These five follow the callbacks of feature.h. */
void leak_search_thread_connected(struct leak_search *search, struct thread *thread);
void leak_search_thread_exiting(struct leak_search *search, struct probed_thread *thread);
void leak_search_thread_ended(struct leak_search *search, const struct thread_events *events);
void leak_search_process_removed(struct leak_search *search, const struct process *process);
void leak_search_run(struct leak_search *search, const struct probed_space *space, tid_t tid);

/* Frees it, once the `last` of its processes is removed. The record lacks only its time. */
struct heap_end_record leak_search_finish(struct leak_search *search, const struct process *last);

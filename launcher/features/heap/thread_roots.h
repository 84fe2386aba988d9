/* The part of a space's threads in a search for lost blocks: their registers are roots, and the
 * unused ends of their stacks, which are full of stale pointers, are not. Memory counts as unused
 * only where that is certain. A fiber's stack, for one, is searched whole. */
#pragma once

#include "launcher/features/heap/range_set.h"
#include "launcher/probes/probed_thread.h"

/* A zeroed one is empty. */
struct thread_roots {
    ARRAY(struct stack_origin) origins;
    ARRAY(struct last_state) states;
};

/* For a fork child, which goes on on one of its parent's stacks. */
void thread_roots_inherit(struct thread_roots *roots, const struct thread_roots *parent);

/* The stopped thread is at its first instruction. */
void thread_roots_note_start(struct thread_roots *roots, struct thread *thread);

/* The thread has ended by itself, so it holds nothing. */
void thread_roots_note_end(struct thread_roots *roots, const struct thread *thread);

/* Keeps the registers of a thread that is stopped and will not run before the search. */
void thread_roots_keep(struct thread_roots *roots, struct probed_thread *thread);

/* What the thread held, or has allocated, is not known. */
void thread_roots_note_unknown(struct thread_roots *roots, const struct thread *thread);

/* The process has left a space that lives on, as a vfork child does. */
void thread_roots_forget(struct thread_roots *roots, const struct process *process);

bool thread_roots_are_known(const struct thread_roots *roots);

typedef ARRAY(uint64_t) word_list;

struct thread_findings {
    word_list registers;
    word_list innermost; /* The words of each thread's innermost frames. */
    struct range_set unused_stack;
};

/* `code` must be fresh. `tid` is any thread that still has the space. */
struct thread_findings thread_roots_find(const struct thread_roots *roots, struct code_map *code,
                                         tid_t tid);

void thread_findings_free(struct thread_findings *findings);
void thread_roots_free(struct thread_roots *roots);

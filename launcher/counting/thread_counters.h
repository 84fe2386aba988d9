/* The launcher's end of one thread's counters and arc table (arch/counters.h). The thread adds to
 * them with no lock, so they are never reset while it runs: the launcher remembers what it has
 * seen. */
#pragma once

#include "launcher/counting/counter_space.h"

/* A counter or an entry that has counted something. */
struct known_count {
    uint32_t index, arc;
    uint64_t calls; /* How many of them are in the recording. */
};

typedef ARRAY(struct known_count) known_counts;

struct thread_counters {
    struct counter_space *space;
    struct ring *ring;
    struct counter_header *header;
    uint32_t thread;                /* Its record. */
    known_counts counters, entries; /* By index. */
    struct thread_counters *prev, *next;
};

/* For a thread that has just been given `ring`. */
struct thread_counters *thread_counters_open(struct counter_space *space, struct ring *ring,
                                             uint32_t thread_record);

/* The thread will count no more. Writes the rest, and leaves the memory ready for another. */
void thread_counters_close(struct thread_counters *counters);

/* Writes what was counted since the last call. */
void thread_counters_sum(struct thread_counters *counters);

/* If the thread waits in the runtime with this request, does what it asks for and returns true. */
bool thread_counters_serve(struct thread_counters *counters, tid_t tid, uint32_t request);

/* These two are for a stopped thread, and accept NULL. */
static inline struct jump_note thread_counters_note(const struct thread_counters *counters)
{
    return counters ? counters->header->jump : (struct jump_note){0};
}

static inline void thread_counters_set_note(struct thread_counters *counters, struct jump_note note)
{
    if (counters)
        counters->header->jump = note;
}

/* The caller map has changed, and may have moved. */
void thread_counters_forget_rules(struct thread_counters *counters);

/* The code in this range is gone. Other code may come to have its addresses. */
void thread_counters_forget_code(struct thread_counters *counters, target_addr start,
                                 target_addr end);

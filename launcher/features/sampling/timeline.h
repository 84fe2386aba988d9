/* Keeps each sample with its time, beside the sums of stacks.h, and writes them at checkpoints.
 * With --slow or --keep-last, it writes only those of slow calls, and the last ones at the end. */
#pragma once

#include "launcher/features/sampling/stacks.h"
#include "report/recording/sample_lists.h"

/* What the timeline keeps for one thread. A zeroed one is ready for use. */
struct thread_timeline {
    uint64_t waited_ns;   /* The thread's waits for a core, as far as they have a sample. */
    uint64_t unplaced_ns; /* Of those, the time that no sample's weight has been seen to hold. */
    uint64_t seen_ns;     /* When it was last seen, on the monotonic clock. */
    uint64_t earlier_poll_ns; /* When it was looked at before its latest poll. */
    size_t last;              /* The index that its last sample had. */
};

/* A sample that has not been written. */
struct held_sample {
    struct timed_sample sample;
    struct stack_node *node; /* NULL once the sample has its frame, or if it has none. */
    bool is_wanted;          /* It is known to be kept. */
};

struct timeline {
    struct replay *replay;
    struct stacks *stacks;
    ARRAY(struct held_sample) held;
};

/* What a thread was doing for `ns`, up to the moment `at_ns` on the monotonic clock. */
struct observation {
    const struct sample_place *place;
    enum sample_state state;
    uint64_t at_ns, ns;
    uint64_t count, summed_ns; /* What was added to the sums for it. */
};

void timeline_add(struct timeline *timeline, struct thread_timeline *thread,
                  const struct observation *seen);

/* Writes the samples, but for those whose names are yet to come. */
void timeline_checkpoint(struct timeline *timeline);

/* The tree of stacks is about to be emptied. */
void timeline_leave_tree(struct timeline *timeline);

/* Writes the rest, and frees them. */
void timeline_finish(struct timeline *timeline);

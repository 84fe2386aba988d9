/* A shadow stack's tokens go to the recording in batches. A batch opens with the calls that are in
 * progress, so that it can be read alone, and has marks that give the time
 * (report/recording/marks.h).
 */
#pragma once

#include "base/array.h"
#include "launcher/replay/run_clock.h"
#include "report/recording/compression.h"
#include "report/recording/marks.h"

struct shadow_stack;

typedef ARRAY(uint32_t) token_array;

/* How much of each kind the batch has at some point. */
struct batch_place {
    size_t words, calls, values;
};

struct batch {
    uint64_t from_ns;
    bool stands_alone;
    bool is_overdue;    /* Its writing waits for a call that may turn out to be slow. */
    size_t mark_words;  /* Those of its words that stand for no call. */
    size_t empty_words; /* While it has no more words than this, it is not worth writing. */

    /* These go on from one batch to the next. */
    uint32_t log;
    uint64_t words_since_stack;
    uint64_t marked_ns; /* The latest time that a mark has given. */
    uint64_t next_ns;   /* See shadow_expect_time. */
    struct run_clock run_clock;

    /* Its last TOKEN_TIMEs, if no event lies between them. */
    size_t times_end; /* The count of words after them. */
    unsigned times_in_a_row;
    uint64_t still_since_ns; /* The first of them. */

    /* See shadow_keep_batches. */
    struct compressor *compressor;
    ARRAY(struct compressed_chunk) compressed;

    /* With `timed`. */
    ARRAY(struct clocks_mark) clocks;
    uint64_t paired_offset; /* The position's `offset` at the last of them. */
};

/* Opens the first batch of a new shadow stack. */
void batch_start(struct shadow_stack *shadow);

/* Writes the tokens so far to the recording, and opens the next batch. */
void batch_write(struct shadow_stack *shadow);

/* With --keep-last: whether it covers so much time that it should be written. */
bool batch_is_old(const struct shadow_stack *shadow);

/* The present place, after it has given any pending returns a token. */
struct batch_place batch_here(struct shadow_stack *shadow);

/* Appends a TOKEN_STACK for the frames up to `depth` to `words`. */
void batch_list_stack(const struct shadow_stack *shadow, size_t depth, token_array *words);

/* Gives the next event the time `run_ns`, or that of the last mark if it is later. Returns which.
 */
uint64_t batch_add_stamp(struct shadow_stack *shadow, uint64_t run_ns, bool is_bound);

/* Writes a mark, and the `size` bytes that go with it. */
void batch_add_mark(struct shadow_stack *shadow, enum token_operation operation,
                    const void *payload, size_t size);

/* With `timed`: the thread's clock showed `clock` while `offset` was being taken off its ticks. It
 * may be called from inside the replay loop. */
void batch_pair_clocks(struct shadow_stack *shadow, uint64_t clock, uint64_t offset);

/* So that a worker need not wait for the writer: from now on the shadow stack compresses its tokens
 * with the worker's `compressor`, and keeps them. The second call writes them, and ends that. */
void shadow_keep_batches(struct shadow_stack *shadow, struct compressor *compressor);
void shadow_write_kept_batches(struct shadow_stack *shadow);

/* The events that are about to be replayed had all happened by `run_ns`, or by now if that is 0. */
void shadow_expect_time(struct shadow_stack *shadow, uint64_t run_ns);

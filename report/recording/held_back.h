/* The flight recorder of --keep-last. It holds each thread's latest chunks of events in memory, and
 * writes those that it still has when the recording ends, or when their thread has crashed. */
#pragma once

#include "report/recording/chunk_writer.h"

/* It holds no more than this, over all threads. */
#define HELD_BACK_MAX_BYTES ((size_t)256 << 20)

struct held_back {
    struct chunk_writer *file;
    uint64_t keep_ns;
    uint64_t dropped_until_ns; /* Nothing later than this was dropped. */
    bool was_full;             /* It has dropped chunks that were not old enough. */

    /* The rest is private, and starts zeroed. */
    struct held_thread *threads;
    struct held_thread *ended; /* The longest ago first. */
    size_t bytes, ended_count;
};

/* Takes over both chunks. `extract` has the part of `whole` that is kept for good, or has no body.
 * It is written if `whole` is dropped. The thread's calls are known to go on until `reached_ns`. */
void held_back_add(struct held_back *held, struct compressed_chunk whole,
                   struct compressed_chunk extract, uint64_t reached_ns);

/* Both take the number of a thread. */
void held_back_note_crash(struct held_back *held, uint32_t number);
void held_back_end_thread(struct held_back *held, uint32_t number);

/* Writes all that it has, and frees it. */
void held_back_finish(struct held_back *held);

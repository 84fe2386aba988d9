/* Reads the chunks of a recording. The file may be cut, damaged or hostile. */
#pragma once

#include <zstd.h>

#include "base/array.h"
#include "base/error.h"
#include "report/recording/chunk.h"

/* A zeroed one is closed. It keeps its buffers from one file to the next. */
struct recording_reader {
    const char *path; /* NULL while no file is open. */
    int fd;
    uint64_t file_size;
    uint32_t version;
    ZSTD_DCtx *decompressor;
    byte_array body;
    byte_array content; /* Of the last body read: a message, or the tokens. */
    byte_array ticks, values, packed;
};

enum chunk_state {
    CHUNK_GOOD,
    CHUNK_CUT_OFF,
    CHUNK_DAMAGED
};

#define FIRST_CHUNK_OFFSET sizeof(struct file_header)

/* Refuses what is not a recording of a known version. `path` must outlive the reader's use of it.
 */
MUST_CHECK struct error *recording_open(struct recording_reader *reader, const char *path);

/* Takes the open file's size anew. Chunks past the size last taken count as cut off. */
MUST_CHECK struct error *recording_measure(struct recording_reader *reader);

/* A header of version 1 has no flags, span or calls, so those are zero. */
enum chunk_state recording_read_header(struct recording_reader *reader, uint64_t offset,
                                       struct chunk_header *header);

/* Checks and decompresses the body of the chunk at `offset` into `content`, `ticks` and `values`.
 */
enum chunk_state recording_read_body(struct recording_reader *reader, uint64_t offset,
                                     const struct chunk_header *header);

/* Both of the above. */
enum chunk_state recording_read_chunk(struct recording_reader *reader, uint64_t offset);

/* The offset of the chunk that follows the one at `offset`. */
uint64_t recording_next_chunk(const struct recording_reader *reader, uint64_t offset,
                              const struct chunk_header *header);

void recording_reader_free(struct recording_reader *reader);

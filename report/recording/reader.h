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
    ZSTD_DCtx *decompressor;
    byte_array body;
    byte_array content; /* Of the last body read: the tables or the tokens. */
    byte_array ticks, packed;
};

enum chunk_state {
    CHUNK_GOOD,
    CHUNK_CUT_OFF,
    CHUNK_DAMAGED
};

#define FIRST_CHUNK_OFFSET sizeof(struct file_header)

/* Refuses what is not a recording of this version. `path` must outlive the reader's use of it. */
MUST_CHECK struct error *recording_open(struct recording_reader *reader, const char *path);

enum chunk_state recording_read_header(struct recording_reader *reader, uint64_t offset,
                                       struct chunk_header *header);

/* Checks and decompresses the body of the chunk at `offset` into `content` and `ticks`. */
enum chunk_state recording_read_body(struct recording_reader *reader, uint64_t offset,
                                     const struct chunk_header *header);

void recording_reader_free(struct recording_reader *reader);

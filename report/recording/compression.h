/* Turns the content of a chunk into its body. This touches no writer, so any thread can do it. */
#pragma once

#include "base/array.h"
#include "report/recording/chunk.h"
#include "report/recording/records.h"

/* For one thread at a time. */
struct compressor;

struct compressor *compressor_create(void);
void compressor_free(struct compressor *compressor);

/* A chunk that has no place in a file yet, and so has no size and no hashes in its header. */
struct compressed_chunk {
    struct chunk_header header;
    byte_array body;     /* The caller frees it. */
    const char *failure; /* Why there is no body, as a clause, or NULL. */
};

/* `header` says what kind of protobuf message it is. */
struct compressed_chunk compress_message(struct compressor *compressor, struct chunk_header header,
                                         const byte_array *message);

struct compressed_chunk compress_events(struct compressor *compressor,
                                        const struct events_record *events);

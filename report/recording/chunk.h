/* The framing of a recording: a file header, then checksummed chunks. docs/recording-format.md
 * describes it. */
#pragma once

#include "base/hash.h"
#include "base/types.h"

#define RECORDING_MAGIC "CYGDATA\n"
#define RECORDING_VERSION 1

struct file_header {
    char magic[sizeof RECORDING_MAGIC - 1];
    uint32_t version;
};

enum chunk_kind {
    CHUNK_TABLES = 1, /* A zstd frame that holds a Tables message. */
    CHUNK_EVENTS = 2, /* A zstd frame of tokens, and with timestamps, one of ticks. */
    CHUNK_END = 3,
    CHUNK_PACKED_EVENTS = 4, /* As CHUNK_EVENTS, with the tokens as in packing.h. */
};

struct chunk_header {
    uint32_t kind;
    uint32_t thread; /* Of CHUNK_EVENTS. */
    uint32_t size;   /* Of the body, which follows. */
    uint32_t body_hash;
    uint32_t header_hash; /* Apart from the body's, so that a body can be skipped unread. */
};

/* The most that one zstd frame may hold. */
#define CHUNK_MAX_CONTENT ((size_t)64 << 20)

/* Tables stay in memory, so a small file must not expand into huge ones. The writer pads a body
 * that would pass this ratio. */
#define TABLES_MAX_RATIO 64

static inline uint32_t chunk_body_hash(const void *body, size_t size)
{
    return (uint32_t)XXH3_64bits(body, size);
}

/* Seeded with the header's offset, so that a chunk is valid only in its place. */
static inline uint32_t chunk_header_hash(const struct chunk_header *header, uint64_t offset)
{
    return (uint32_t)XXH3_64bits_withSeed(header, offsetof(struct chunk_header, header_hash),
                                          offset);
}

/* The framing of a recording: a file header, then checksummed chunks. docs/recording-format.md
 * describes it. */
#pragma once

#include "base/hash.h"
#include "report/recording/records.h"

#define RECORDING_MAGIC "CYGDATA\n"
#define RECORDING_VERSION 2

struct file_header {
    char magic[sizeof RECORDING_MAGIC - 1];
    uint32_t version;
};

enum chunk_kind {
    CHUNK_TABLES = 1, /* A zstd frame that holds a Tables message. */
    CHUNK_EVENTS = 2, /* A zstd frame of tokens, and with timestamps, one of ticks. */
    CHUNK_END = 3,
    CHUNK_PACKED_EVENTS = 4, /* As CHUNK_EVENTS, with the tokens as in packing.h. */
    CHUNK_SAMPLES = 5,       /* A zstd frame that holds a TimedSamples message. */
};

enum chunk_flag {
    CHUNK_STANDS_ALONE = 1, /* Its events can be read without those before them. */
};

/* The end of the span of tables that were written ahead of their checkpoint. */
#define UNTIL_NEXT_CHECKPOINT UINT64_MAX

struct chunk_header {
    uint16_t kind, flags;
    uint32_t thread; /* Of events. */
    uint32_t size;   /* Of the body, which follows. */
    uint32_t body_hash;
    struct time_span span; /* Of its events, its samples, or the sums in its tables. */
    uint32_t calls;        /* About how many its events hold. */
    uint32_t header_hash;  /* Apart from the body's, so that a body can be skipped unread. */
};

/* In version 1, the header's hash follows the body's. */
#define VERSION_1_HASHED_SIZE offsetof(struct chunk_header, span)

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
static inline uint32_t chunk_hash_in_place(const void *bytes, size_t size, uint64_t offset)
{
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, offset);
}

static inline uint32_t chunk_header_hash(const struct chunk_header *header, uint64_t offset)
{
    return chunk_hash_in_place(header, offsetof(struct chunk_header, header_hash), offset);
}

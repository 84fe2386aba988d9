/* Appends chunks to a recording's file, while there is room. */
#pragma once

#include "base/error.h"
#include "report/recording/compression.h"

struct chunk_writer {
    int fd;
    char *path;
    struct compressor *compressor;
    byte_array unwritten;
    uint64_t written;
    uint64_t size_limit;      /* Events stop here, short of the limit on a file's size. */
    uint64_t disk_reserve;    /* They also stop when the disk has no more than this left. */
    uint64_t next_disk_check; /* The size at which the disk's free room is looked up again. */
    struct error *failure;    /* The first. From then on, events are dropped. */
    bool broken;              /* A write failed, so tables are dropped too. */
};

/* Takes over `fd`. `path` is for messages. */
void chunk_writer_open(struct chunk_writer *writer, int fd, const char *path);

/* These may keep the chunk in memory until the next flush. Failures are kept in `failure`. */
void chunk_write_tables(struct chunk_writer *writer, const byte_array *message,
                        struct time_span span);
void chunk_write_samples(struct chunk_writer *writer, const byte_array *message,
                         struct time_span span);
void chunk_write_events(struct chunk_writer *writer, const struct events_record *events);

/* The same for events or samples that are compressed already. It frees their body. */
void chunk_write_compressed(struct chunk_writer *writer, struct compressed_chunk chunk);

void chunk_writer_flush(struct chunk_writer *writer);

/* In bytes, with the chunks that are still in memory. */
uint64_t chunk_writer_size(const struct chunk_writer *writer);

/* Marks the end and closes the file. Returns the first failure. */
MUST_CHECK struct error *chunk_writer_close(struct chunk_writer *writer);

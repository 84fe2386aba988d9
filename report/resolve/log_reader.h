/* Reads a cyglog in constant memory, whoever wrote it and whatever edited it since. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/types.h"

#define LOG_MAX_LINE 1024
#define LOG_MAX_LEVEL (1 << 24) /* Either side of zero. */

/* A "+" line. */
struct log_entry {
    int32_t level;
    uint64_t function, site;
};

struct log_reader;

/* Reads from where `in` stands, and does not close it. */
struct log_reader *log_reader_open(FILE *in);

/* Points `entries` at the next few thousand, and returns how many: 0 at the end, or at a bad line.
 * "-" lines are checked and passed over, and so is a last line that was cut short. */
size_t log_reader_read(struct log_reader *reader, const struct log_entry **entries);

/* How many "-" lines it has passed over. */
uint64_t log_reader_exits(const struct log_reader *reader);

/* Frees the reader. Returns what stopped it early, with the line's number. */
MUST_CHECK struct error *log_reader_close(struct log_reader *reader);

/* For tables of recent addresses: an index of `bits` bits. */
static inline size_t log_address_hash(uint64_t address, unsigned bits)
{
    return (size_t)(address * GOLDEN_RATIO >> (64 - bits));
}

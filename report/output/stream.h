/* A buffer for exports of millions of short lines, where a call of stdio for each is too slow. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "base/types.h"

#define STREAM_BLOCK ((size_t)16 * 1024)
#define STREAM_MAX_DIGITS 20

/* Start with `struct stream stream = {.out = out};`. */
struct stream {
    FILE *out;
    ARRAY(char) buffer;
};

void stream_flush(struct stream *stream);

/* Flushes and frees. Errors show in ferror(out). */
void stream_close(struct stream *stream);

/* Where up to `size` bytes can be put. stream_commit takes the end of those that were. */
static inline char *stream_reserve(struct stream *stream, size_t size)
{
    if (stream->buffer.count >= STREAM_BLOCK)
        stream_flush(stream);
    array_reserve(&stream->buffer, size);
    return stream->buffer.items + stream->buffer.count;
}

static inline void stream_commit(struct stream *stream, const char *end)
{
    stream->buffer.count = (size_t)(end - stream->buffer.items);
}

static inline void stream_write(struct stream *stream, const void *bytes, size_t size)
{
    stream_commit(stream, mempcpy(stream_reserve(stream, size), bytes, size));
}

/* Puts the digits at `at`, and returns their end. */
static inline char *stream_put_decimal(char *at, uint64_t number)
{
    char *end = at + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

/* Buffered writing: a stdio stream over a descriptor, and a faster way to fill one. */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "base/types.h"

/* A stdio stream that remembers why its first write failed. Plain stdio keeps only that one did,
 * and errno has changed by the time anyone asks. */
struct output_stream {
    FILE *file;
    char *buffer;
    int fd;
    int errnum;
    uint64_t written; /* Bytes that have reached `fd`. */
};

/* Takes over `fd`. The struct must not move until it is closed. */
void output_stream_open(struct output_stream *stream, int fd);

/* Returns whether all was written. If not, errno says why. */
bool output_stream_close(struct output_stream *stream);

#define LINE_BUFFER_BLOCK ((size_t)16 * 1024)
#define MAX_DECIMAL_DIGITS 20

/* Collects the lines of an export that has millions of short ones, where a call of stdio for each
 * is too slow. Start with `struct line_buffer buffer = {.out = out};`. */
struct line_buffer {
    FILE *out;
    ARRAY(char) text;
};

void line_buffer_flush(struct line_buffer *buffer);

/* Flushes and frees. Errors show in ferror(out). */
void line_buffer_close(struct line_buffer *buffer);

/* Where up to `size` bytes can be put. line_buffer_commit takes the end of those that were. */
static inline char *line_buffer_reserve(struct line_buffer *buffer, size_t size)
{
    if (buffer->text.count >= LINE_BUFFER_BLOCK)
        line_buffer_flush(buffer);
    array_reserve(&buffer->text, size);
    return buffer->text.items + buffer->text.count;
}

static inline void line_buffer_commit(struct line_buffer *buffer, const char *end)
{
    buffer->text.count = (size_t)(end - buffer->text.items);
}

static inline void line_buffer_write(struct line_buffer *buffer, const void *bytes, size_t size)
{
    line_buffer_commit(buffer, mempcpy(line_buffer_reserve(buffer, size), bytes, size));
}

/* Puts the digits at `at`, and returns their end. */
static inline char *put_decimal(char *at, uint64_t number)
{
    char *end = at + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > at; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

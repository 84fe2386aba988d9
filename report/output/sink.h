/* A stdio stream that remembers why its first write failed. Plain stdio keeps only that one did,
 * and errno has moved on by the time anyone asks. */
#pragma once

#include <stdio.h>

#include "base/types.h"

/* The mode of a new file that holds programs' arguments, and of one that does not. */
#define PRIVATE_FILE 0600
#define SHARED_FILE 0666

struct sink {
    FILE *stream;
    char *buffer;
    int fd;
    int errnum;
    uint64_t written;
};

/* Takes over `fd`. The sink must not move until it is closed. */
void sink_open(struct sink *sink, int fd);

/* Returns whether all was written. If not, errno says why. */
bool sink_close(struct sink *sink);

/* Writes all of the file `from` to `to`. If that fails, errno says why. */
bool sink_copy_file(int from, int to);

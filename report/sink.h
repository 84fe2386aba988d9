/* A stdio stream that remembers why its first write failed. Plain stdio keeps only that one did,
 * and errno has moved on by the time anyone asks. */
#pragma once

#include <stdio.h>

#include "base/types.h"

/* The mode of every new file: recordings and reports hold paths and arguments. */
#define PRIVATE_FILE 0600

struct sink {
    FILE *stream;
    char *buffer;
    int fd;
    int errnum;
    uint64_t written;
    bool replaces; /* Set after opening: the file is emptied just before the first write. */
};

/* Takes over `fd`. The sink must not move until it is closed. */
void sink_open(struct sink *sink, int fd);

/* Does now what `replaces` put off. */
void sink_empty(struct sink *sink);

/* Returns whether all was written. If not, errno says why. */
bool sink_close(struct sink *sink);

/* Finds the file behind a line of /proc/PID/maps, and its true path.
 *
 * The path in that line is ambiguous. The kernel writes a newline as \012 but leaves a backslash as
 * it is, and it adds " (deleted)", which a name may also end in. So a file is known by its inode.
 */
#pragma once

#include "launcher/target/maps.h"

struct mapped_file {
    int fd;     /* Of the very file that is mapped, whatever is at its path by now, or -1. */
    char *path; /* Allocated. For a deleted file, the one that it had. */
};

struct mapped_file mapped_file_open(const struct map *map, tid_t tid);

/* Opens whatever regular file the thread would find at `path`, or returns -1. */
int mapped_file_open_path(const char *path, tid_t tid);

/* Whole files: their permissions, and copying or replacing one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The mode of a new file that holds programs' arguments, and of one that does not. */
#define PRIVATE_FILE 0600
#define SHARED_FILE 0666

/* Writes all of the file `from` to `to`. If that fails, errno says why. */
bool file_copy(int from, int to);

/* A file is replaced only once its new content is whole, so that a full disk, an error or Ctrl-C
 * leaves the old one as it was. The content goes to a draft, which has no name and so is never left
 * behind. Returns a descriptor for a draft of `path`, or -1 with errno set. */
int file_start_draft(const char *path);

/* Puts the draft in the place of `path`, which is open for writing as `old`, with the permissions
 * `mode`. Returns 0, or -1 with errno set. */
int file_commit_draft(int draft, int old, const char *path, mode_t mode);

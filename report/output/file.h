/* Replaces a file only once its new content is whole, so that a full disk, an error or Ctrl-C
 * leaves the old one as it was. The content goes to a draft, which has no name and so is never left
 * behind. */
#pragma once

#include <sys/types.h>

/* A descriptor for a draft of the file `path`, or -1 with errno set. */
int replacement_draft(const char *path);

/* Puts the draft in the place of `path`, which is open for writing as `old`, with the permissions
 * `mode`. Returns 0, or -1 with errno set. */
int replacement_commit(int draft, int old, const char *path, mode_t mode);

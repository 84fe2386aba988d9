/* Hints that keep a ring's cache lines from stalling the thread that writes it. */
#pragma once

#include "base/types.h"

/* How far ahead of its position a stub, and the launcher, ask for the ring's lines. */
#define CACHE_LOOKAHEAD 2048

/* Whether cache_release pays on this machine. */
bool cache_has_distant_cores(void);

/* Drops lines that have been read. Where cores do not share a cache, taking a line back from the
 * reader costs the writer five times as much as fetching it from memory. */
void cache_release(const void *start, size_t size);

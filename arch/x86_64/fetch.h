/* The body of a log sequence that fetches values (arch/fetch.h). */
#pragma once

#include "arch/fetch.h"
#include "base/array.h"

/* Whether the body needs rax, rdx and the flags to have been saved, as well as rcx. */
bool fetch_needs_all_slots(const struct fetch *fetch);

/* The body writes the event, with `id` as its id but for the count of words, and leaves the
 * position of its end in ecx. It changes only what was saved, and can be given up at any
 * instruction. The runtime must be at offset 0 of `stubs`. */
void fetch_emit(byte_array *stubs, const struct fetch *fetch, uint32_t id);

/* The registers of interrupted code, as the kernel saves them in a signal frame. The program goes
 * back to them when the handler returns. It may also copy them, and go back to the copy later. */
#pragma once

#include "arch/registers.h"

struct saved_context {
    uint8_t bytes[SAVED_CONTEXT_MAX_SIZE];
    size_t size;
};

/* The address of the context in the signal frame at `frame`. */
target_addr saved_context_in_frame(target_addr frame);

/* Looks through `size` bytes that were copied from the page-aligned `address`, from `*offset` on,
 * for what may be a saved context. Returns its address and moves `*offset` past it, or returns 0.
 * The context can begin before `address`. */
target_addr saved_context_search(const uint8_t *bytes, size_t size, target_addr address,
                                 size_t *offset);

/* False if no context is at `address`, as when the stack has been reused since. */
bool saved_context_read(target_addr address, memory_reader *read, void *reader_context,
                        struct registers *out);

/* The bytes that hold `registers`, to be written at a context's address. */
struct saved_context saved_context_build(const struct registers *registers);

/* The function table of Go 1.18 and later. The runtime needs it, so even a stripped program has
 * it, and it stands in for .eh_frame. */
#pragma once

#include "symbols/image.h"

struct go_function {
    link_addr address;
    uint64_t size;
    const char *name;
    bool outermost;       /* The root of a goroutine or thread. */
    bool switches_stack;  /* Its frame sizes do not lead to its caller. */
    uint32_t frame_sizes; /* Where go_frame_size finds them in the table, or 0. */
};

/* They are numbered by address. False past the last. */
bool go_function_numbered(struct image *image, size_t number, struct go_function *out);

bool go_function_at(struct image *image, link_addr address, struct go_function *out);

/* The bytes between the stack pointer and the return address at `address`, or -1. */
int64_t go_frame_size(const struct image *image, const struct go_function *function,
                      link_addr address);

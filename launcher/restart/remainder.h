/* What is left to do of a call that has moved some of its bytes, messages or events. */
#pragma once

#include <sys/socket.h>

#include "arch/continuation.h"
#include "launcher/restart/cut_call.h"

struct next_call {
    struct remainder remainder;
    size_t size; /* Of its buffer, if it moves one. */

    /* Unless this is empty, the call takes a vector or a message that holds only this buffer, and
     * remainder_describe must put that in the target's memory. */
    struct iovec lone_buffer;
};

/* The memory that remainder_describe fills. */
struct lone_message {
    struct mmsghdr header;
    struct iovec buffer;
};

/* The most that the call's arguments ask it to wait for. 0 if they cannot be read. */
uint64_t remainder_size_asked(const struct cut_call *call, struct space *space);

/* The call that moves one buffer. Where it may, a plain call stands in for one that takes a vector,
 * so that nothing has to be written to the target's memory. `last` says that no bytes follow. */
struct remote_call remainder_move_buffer(const struct cut_call *call, struct iovec buffer,
                                         bool last);

/* A call that goes on after the result `done`, though maybe not to the end. False if there is
 * nothing left to do. */
bool remainder_find(const struct cut_call *call, struct space *space, uint64_t done,
                    struct next_call *next);

/* Whether the remainder is a sendmmsg or recvmmsg of a struct lone_message. Its result then counts
 * messages, and the bytes that it moved are in that struct. */
static inline bool remainder_counts_in_message(const struct cut_call *call,
                                               const struct remainder *remainder)
{
    return call->keeps_number && remainder->counter;
}

/* Writes a struct lone_message to `address` if the call needs one, and points the call at it. */
bool remainder_describe(const struct cut_call *call, struct space *space, target_addr address,
                        struct next_call *next);

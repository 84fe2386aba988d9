/* What a descriptor of the target refers to, as far as it decides how a call on it blocks. */
#pragma once

#include "launcher/target/thread.h"

enum descriptor_kind {
    DESCRIPTOR_OTHER = 1 << 0, /* Also one that cannot be examined. */
    DESCRIPTOR_FILE = 1 << 1,
    DESCRIPTOR_PIPE = 1 << 2,
    DESCRIPTOR_TERMINAL = 1 << 3,
    DESCRIPTOR_GENERATOR = 1 << 4, /* /dev/zero, /dev/urandom and their like. */
    DESCRIPTOR_STREAM = 1 << 5,
    DESCRIPTOR_SOCKET = 1 << 6, /* Any other socket, or one whose type is unknown. */
};

struct descriptor {
    enum descriptor_kind kind;
    bool local;          /* A Unix domain socket. */
    bool broken;         /* A socket that has an error, or no peer left to send to. */
    uint64_t timeout_ns; /* Of a socket, in the direction asked for. 0 for none. */
};

struct descriptor descriptor_examine(const struct thread *thread, int fd, bool sending);

/* False if that is not known. */
bool descriptor_blocks(const struct thread *thread, int fd);

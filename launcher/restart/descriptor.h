/* What a descriptor of the target refers to, as far as it decides how a call on it blocks. */
#pragma once

#include "launcher/target/thread.h"

enum descriptor_kind {
    DESCRIPTOR_UNKNOWN = 1 << 0,
    DESCRIPTOR_OTHER = 1 << 1,
    DESCRIPTOR_FILE = 1 << 2,
    DESCRIPTOR_PIPE = 1 << 3,
    DESCRIPTOR_TERMINAL = 1 << 4,
    DESCRIPTOR_MEMORY = 1 << 5, /* /dev/null, /dev/zero, /dev/urandom and their like. */
    DESCRIPTOR_STREAM = 1 << 6,
    DESCRIPTOR_SOCKET = 1 << 7, /* Any other socket, or one whose type is unknown. */
};

/* Only the kind is known of one that does not block. */
struct descriptor {
    enum descriptor_kind kind;
    bool blocks;
    bool local;  /* A Unix domain socket. */
    bool broken; /* A socket whose connection has failed, or has no peer to send to. */

    /* In the direction asked for: a socket's timeout, or a terminal's VTIME. 0 for none. */
    uint64_t timeout_ns;

    /* The bytes that a read waits for: SO_RCVLOWAT, or a terminal's VMIN. */
    uint32_t least;
    bool takes_only_least; /* Otherwise it also takes what else has come by then. */

    bool has_peek_offset; /* With SO_PEEK_OFF, each MSG_PEEK goes on where the last one ended. */
};

/* The thread must be where it can run injected calls: where the launcher may not look at the
 * descriptor, the thread does so itself. */
struct descriptor descriptor_examine(struct thread *thread, int fd, bool sending);

/* Whether an io_uring is known to have room and to hold fewer than `wanted` completions, and none
 * that could be that of a timeout, which ends a wait for any number. */
bool descriptor_lacks_completions(const struct thread *thread, int fd, uint32_t wanted);

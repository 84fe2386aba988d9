/* The system calls that a stop cuts short and the kernel does not restart, and what is left to do
 * of one. A fork is not among them: since Linux 4.19 only a stop at its very start repeats it. */
#pragma once

#include "arch/remote_call.h"
#include "launcher/target/thread.h"

#define NO_TIMEOUT UINT64_MAX

struct cut_call {
    const struct call_rule *rule;
    struct remote_call original;
    uint64_t timeout_ns;
    int64_t timeout_result;
    bool timeout_renews; /* It starts afresh whenever bytes have moved. */
    bool on_socket;
    uint64_t size; /* The bytes that it moves unless it fails. 0 if it may move fewer. */
};

/* Whether the stopped thread is leaving a call that may have ended early because of the stop. If it
 * ended as it would have anyway, what is left of it fails or moves nothing. */
bool cut_call_examine(struct thread *thread, struct cut_call *call);

/* A call that goes on after the first `done` bytes, though maybe not to the end. */
bool cut_call_rest(const struct cut_call *call, struct space *space, uint64_t done,
                   struct remote_call *rest);

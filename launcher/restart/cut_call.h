/* A system call that a stop has cut short: how much it would have done, and how long it would have
 * waited. */
#pragma once

#include <time.h>

#include "arch/remote_call.h"
#include "launcher/restart/call_rules.h"
#include "launcher/target/thread.h"

#define NO_TIMEOUT UINT64_MAX

struct cut_call {
    const struct call_rule *rule; /* NULL for a call that only has to be repeated. */
    struct remote_call original;

    /* The result with which the kernel repeats it, and treats a handler as it would have. */
    int64_t restart_result;

    /* The result that it would have reached, unless it failed. 0 if any result is its last. */
    uint64_t wanted;

    /* How many bytes each of several messages waits for, if it has room. 0 unless on a stream. */
    uint64_t message_bytes;

    /* A read that waits only for SO_RCVLOWAT or VMIN also takes what else has come, up to this. It
     * is 0 for any other call. `past_mark` says that it has waited, and now wants this much. */
    uint64_t room;
    bool past_mark;

    uint64_t timeout_ns;
    int64_t timeout_result;
    bool timeout_renews; /* It starts afresh whenever something has moved. */
    bool times_itself;   /* Its timeout is absolute, so only the call knows when that has come. */

    /* The time after which any one completion will do for io_uring_enter, or 0. */
    uint64_t min_wait_ns;

    bool on_socket;
    bool local;        /* The socket is a Unix one. */
    bool peeks;        /* It takes nothing, so it is made again from its start. */
    bool keeps_number; /* No other system call may stand in for it. */

    /* What is left of it may not wake when the whole call would have, so the launcher must
     * interrupt it, and cannot leave it to itself. */
    bool needs_waking;
};

/* A cheap first look: whether the thread is leaving a call that has a rule. */
bool cut_call_is_possible(const struct registers *registers);

/* Whether the stopped thread is leaving a call that may have ended early because of the stop. If it
 * ended as it would have anyway, what is left of it fails or moves nothing. `failed` says that its
 * result was EINTR. The thread must be where it can run injected calls. */
bool cut_call_examine(struct thread *thread, bool failed, struct cut_call *call);

/* Lets a read that has all that it waits for go on, without waiting, into the rest of its room. */
void cut_call_pass_mark(struct thread *thread, struct cut_call *call);

/* Whether an io_uring_enter that reports no error may still have been woken early. */
bool cut_call_lacks_completions(const struct thread *thread, const struct cut_call *call);

/* Whether it has a min_wait_ns, and some completions but not all. */
bool cut_call_ends_at_min_wait(const struct thread *thread, const struct cut_call *call);

/* The kernel's io_uring_getevents_arg, which headers before Linux 6.12 have only in part. */
struct uring_options {
    target_addr signal_mask;
    uint32_t signal_mask_size, min_wait_us;
    target_addr timeout;
};

/* The memory that cut_call_set_timeout fills. */
struct timeout_copy {
    struct timespec time;
    struct uring_options options;
};

/* Gives `changed`, which is the call or what is left of it, another timeout. That may take a struct
 * timeout_copy, which goes to `address`. False if its timeout is not in an argument. */
bool cut_call_set_timeout(const struct cut_call *call, struct space *space, target_addr address,
                          uint64_t timeout_ns, struct remote_call *changed);

/* Does to the program's memory what the call does when it times out. */
void cut_call_time_out(const struct thread *thread, const struct cut_call *call);

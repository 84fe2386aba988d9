/* The system calls that a stop can cut short in a way that the kernel does not make good.
 *
 * A ptrace interrupt wakes a blocked call as a signal does, and so does a signal that the program
 * ignores, since the kernel queues even those for a traced thread. The calls that can block then do
 * one of four things.
 *
 * 1. The kernel repeats the call, and it ends when it would have. That needs no rule: nanosleep,
 *    clock_nanosleep, poll, every futex call, pause, rt_sigsuspend, wait4, waitid, flock, fcntl,
 *    open, msgsnd, msgrcv, mq_timedsend, mq_timedreceive, tee, vmsplice, syslog, fork, and a
 *    transfer that has moved nothing and has no timeout.
 * 2. The wait ends only for a fatal signal, and the stop comes after it: vfork, fsync, and the
 *    other calls that wait for a disk.
 * 3. The call fails with EINTR. It is repeated. A rule is needed only to find its timeout.
 * 4. It returns a short count. A rule says how to go on. */
#pragma once

#include "base/types.h"

enum timeout_source {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS, /* These four are in an argument. */
    TIMEOUT_TIMEVAL,
    TIMEOUT_TIMESPEC,
    TIMEOUT_URING,
    TIMEOUT_RECEIVING, /* These two belong to the descriptor. */
    TIMEOUT_SENDING,
};

/* What the call's result counts, and how its arguments say how many are wanted. */
enum call_data {
    DATA_NONE,
    DATA_BUFFER,      /* Bytes: an address, and then its size. */
    DATA_VECTOR,      /* Bytes: an array of iovec, and then its length. */
    DATA_MESSAGE,     /* Bytes: a msghdr. */
    DATA_SIZE,        /* Bytes: only a size, since the kernel moves the offsets on. */
    DATA_MESSAGES,    /* An array of mmsghdr, and then its length. */
    DATA_EVENTS,      /* The least and the most that are wanted, and then an array of io_event. */
    DATA_SUBMISSIONS, /* Their number, the completions to wait for, and then io_uring's flags. */
};

/* The small numbers are those of arguments. */
struct call_rule {
    long number;
    enum timeout_source timeout;
    uint8_t timeout_at;
    int timeout_error; /* 0 if it then returns 0. */
    bool has_fd_sets;  /* Its timeout clears them. */

    /* It keeps its own timeout up to date, and fails with EINTR only if that is read-only. */
    bool updates_timeout;

    enum call_data data;
    uint8_t data_at, fd_at;
    uint8_t message_flags_at, file_flags_at; /* MSG_ and RWF_ flags. 0 if it has none. */
    unsigned whole_on; /* The descriptor kinds on which it moves all. 0 if that does not matter. */
};

/* NULL if the call has none. */
const struct call_rule *call_rule_for(long number);

/* Takes stops from the kernel in such a way that an attached process does not suffer if the
 * launcher is killed before it has handled them. */
#pragma once

#include "launcher/control/tracer.h"

struct collected {
    tid_t tid;
    struct stop stop;
    /* The kernel goes on reporting it, ahead of other stops, until the thread is resumed. */
    bool still_reported;
};

/* Takes a stop or the death of `tid`, or of any thread if that is -1. False if there is none. */
bool collect_stop(const struct tracer *tracer, tid_t tid, struct collected *out);

/* Call it before slow work. Waits a moment for the threads that have been interrupted, and repairs
 * their system calls. Their stops are left to collect_stop. */
void collect_before_slow_work(const struct tracer *tracer);

/* Whether the thread is in an exit stop that has not been collected. */
bool collect_has_exit_stop(tid_t tid);

/* Waits for the thread's next stop until `until_ns`, and takes it if it is at a system call. */
bool collect_syscall_stop(tid_t tid, uint64_t until_ns, struct collected *out);

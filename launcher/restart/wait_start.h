/* When a blocked thread began its wait. The kernel keeps a wait's deadline to itself, so this is an
 * estimate, and it is never too early. */
#pragma once

#include "launcher/target/thread.h"

/* What was seen of a thread before anything woke it. */
struct wait_start {
    uint64_t ns;     /* On the monotonic clock. 0 if it is not known. */
    uint64_t sleeps; /* How often it had blocked by then. */
};

/* For a thread that has just been seized, and may have been blocked for any length of time. */
struct wait_start wait_start_before_attach(struct thread *thread);

/* At the first stop after the thread was woken. 0 if it is not known. */
uint64_t wait_start_at_stop(struct thread *thread, struct wait_start before_attach);

/* When a thread waited for work. An event loop's longest rounds are those in which nothing
 * happened. */
#pragma once

#include "report/profile/timed_samples.h"

struct idle_span {
    uint64_t from_ns, to_ns;
    uint64_t before_ns; /* The length of the thread's earlier ones. */
};

typedef ARRAY(struct idle_span) idle_spans;

/* Allocates one list for each thread of the profile, in order of time. idle_free releases them,
 * also after a failure. */
MUST_CHECK struct error *idle_read(const struct profile *profile, idle_spans **by_thread);

/* How much of the span was idle. */
uint64_t idle_ns_within(const idle_spans *spans, struct time_span span);

/* Accepts NULL. */
void idle_free(const struct profile *profile, idle_spans *by_thread);

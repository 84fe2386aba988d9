/* Replays the calls of a profile in order, one thread at a time. Memory follows the depth of the
 * stack, not the number of events. */
#pragma once

#include "report/output/progress.h"
#include "report/profile/profile.h"

enum event_step {
    STEP_CALL,
    STEP_RESUME,  /* A call already in progress joins the stack: a fiber, a fork, an attach. */
    STEP_RETURN,  /* Also by exception or longjmp. */
    STEP_SUSPEND, /* A call leaves the stack unfinished: a fiber, a cut-off recording. */
    STEP_ABANDON, /* A call is still open when its thread ends, crashes or is detached. */
};

/* Events nest: each call or resumption has one step that leaves it, with the same arc and depth,
 * before the thread's events end. */
struct call_event {
    uint32_t arc;
    uint32_t depth; /* How many frames lie under this one. */
    enum event_step step;
    uint64_t ns; /* With timestamps: since the start of its recording. Otherwise 0. */
};

#define EVENTS_MAX_DEPTH (UINT32_C(1) << 24)

static inline bool event_enters(const struct call_event *event)
{
    return event->step <= STEP_RESUME;
}

/* Whether the call is over, be it only because its thread is. Formats that cannot tell the two
 * apart write an exit for either. */
static inline bool event_ends_call(const struct call_event *event)
{
    return event->step == STEP_RETURN || event->step == STEP_ABANDON;
}

struct event_reader;

/* Fails if the recording was made with no probes. */
MUST_CHECK struct error *events_require(const struct profile *profile);

/* `progress` may be NULL. */
struct event_reader *events_open(const struct profile *profile, struct progress *progress);

/* Moves to the start of a thread's events. */
void events_start(struct event_reader *reader, uint32_t thread);

/* Points `events` at the thread's next thousand or so, and returns how many: 0 at its end. */
size_t events_read(struct event_reader *reader, const struct call_event **events);

/* The text log that all the events last read belong to (report/output/text_logs.h), or 0. */
uint32_t events_log(const struct event_reader *reader);

/* Ends the thread early: all that remains to be read is the suspension of each open frame. */
void events_stop(struct event_reader *reader);

/* Frees the reader. Returns the first failure; a thread ends early where it meets one. */
MUST_CHECK struct error *events_close(struct event_reader *reader);

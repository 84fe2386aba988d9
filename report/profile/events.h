/* Replays the calls of a profile in order, one thread at a time. Memory follows the depth of the
 * stack, not the number of events. It leaves out what lies outside the profile's window. With
 * --inside, it gives only the calls of the chosen functions, at depth 0, and what they call. */
#pragma once

#include "report/output/progress.h"
#include "report/profile/call_values.h"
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
    /* Its times are known: with timestamps, or at the two ends of a call that --slow has timed.
     * Otherwise they are 0. */
    bool timed;
    /* A resumption or suspension that is not the program's doing: the order of calls was not kept
     * on its other side, or the window starts or ends here. */
    bool at_gap;
    bool is_bound;   /* The call did not end before this time, but may have ended later. */
    uint64_t ns;     /* For durations. With timestamps, it leaves out the profiler's time. */
    uint64_t run_ns; /* On the run's clock. Equal to `ns` if the recording has no such clock. */
    /* After events_want_values, for a function that has them. Otherwise NULL. Both events of a call
     * have the same, which is complete at the second, and lasts until the next events_read after
     * that, unless it is kept. */
    struct call_values *values;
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

/* Knows a timed event again in a second reading. */
static inline bool event_is_same(const struct call_event *a, const struct call_event *b)
{
    return a->arc == b->arc && a->depth == b->depth && a->timed && a->ns == b->ns;
}

struct event_reader;

/* Fails if the recording was made with no probes. */
MUST_CHECK struct error *events_require(const struct profile *profile);

/* `progress` may be NULL. */
struct event_reader *events_open(const struct profile *profile, struct progress *progress);

/* Whether any recording was made with -a, and found a function for it. */
bool events_have_values(const struct profile *profile);

/* Before the first thread is started. */
void events_want_values(struct event_reader *reader);

/* Likewise. With timestamps and no window, `ns` is then in the recording's ticks. */
void events_want_ticks(struct event_reader *reader);

/* Moves to the start of a thread's events. */
void events_start(struct event_reader *reader, uint32_t thread);

/* The same, but it may leave out events from before `run_ns`, or before the last `calls` or so.
 * Both read nothing of what they leave out. */
void events_start_at(struct event_reader *reader, uint32_t thread, uint64_t run_ns);
void events_start_near_end(struct event_reader *reader, uint32_t index, uint64_t calls);

/* The same, for only the chunks from `first` up to `end`. Each is 0, the thread's number of chunks,
 * or a chunk that stands alone. Calls that are open at either end are resumed or suspended there.
 */
void events_start_between(struct event_reader *reader, uint32_t thread, size_t first, size_t end);

/* Points `events` at the thread's next thousand or so, and returns how many: 0 at its end. */
size_t events_read(struct event_reader *reader, const struct call_event **events);

/* The text log that all the events last read belong to (report/output/text_logs.h), or 0. */
uint32_t events_log(const struct event_reader *reader);

/* The calls among the events last read began between these times. */
struct time_span events_span(struct event_reader *reader);

/* Ends the thread early: all that remains to be read is the suspension of each open frame. */
void events_stop(struct event_reader *reader);

/* Frees the reader. Returns the first failure; a thread ends early where it meets one. */
MUST_CHECK struct error *events_close(struct event_reader *reader);

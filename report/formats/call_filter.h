/* The events of the calls that a view asks for, by --focus, --depth, --longer-than and --last. They
 * nest as those of report/profile/events.h do, and keep their depths. */
#pragma once

#include "report/formats/format.h"
#include "report/profile/events.h"

enum call_context {
    CALLS_ALONE,
    /* Also what a focused call calls, and the callers of a long call or of the last ones. */
    CALLS_IN_CONTEXT,
};

struct call_filter;

/* Fails if the recording cannot serve the view. */
MUST_CHECK struct error *call_filter_open(const struct profile *profile, const struct view *view,
                                          enum call_context context, struct call_filter **out);

/* These three are as events_start, events_read and events_close. */
void call_filter_start(struct call_filter *filter, uint32_t thread);
size_t call_filter_read(struct call_filter *filter, const struct call_event **events);
MUST_CHECK struct error *call_filter_close(struct call_filter *filter);

/* Whether any call has timestamps. */
static inline bool profile_times_calls(const struct profile *profile)
{
    return profile->run.timed || profile->run.stamped;
}

/* The browser's views. Each fills a sheet from the code of a text report, and works out no figure
 * of its own. */
#pragma once

#include "report/tui/sheet.h"

/* A trace has this many lines at first, and grows up to the most. */
#define TRACE_FIRST_LINES 2000
#define TRACE_GROWTH 8
#define TRACE_MOST_LINES (TRACE_FIRST_LINES * TRACE_GROWTH * TRACE_GROWTH * TRACE_GROWTH)

const char *view_name(enum view_kind kind);

/* The keys that matter most in it. */
const char *view_hints(enum view_kind kind);

/* Whether a zoom narrows it. */
bool view_can_zoom(enum view_kind kind);

/* What the place's view takes from these. A `most` of 0 is the usual. */
struct request view_request(struct place place, uint32_t most, unsigned width);

/* Fills a new sheet, in any thread. What fails is told in the sheet. `options` are those of the
 * command line. */
void view_fill(struct sheet *sheet, const struct view *options, struct progress *progress);

/* Whether the thread has a trace to show. */
static inline bool thread_has_trace(const struct profile_thread *thread)
{
    return thread->selected && thread->event_chunks.count;
}

/* CygProfiler's text log: a line for each entry and exit of one process. */
#pragma once

#include "report/formats/format.h"
#include "report/profile/events.h"

/* The log that a run leaves by itself stops after this many calls. The format has no way to say so,
 * so cyg-resolve knows such a log by the number, which is a prime that no loop is likely to have.
 */
#define CYGLOG_CUT_CALLS 500009

/* Writes the busiest process. If it has more than `max_calls`, closes the calls that are open after
 * those, and sets `cut`. */
MUST_CHECK struct error *cyglog_write(const struct profile *profile, uint64_t max_calls,
                                      struct progress *progress, FILE *out, bool *cut);

/* Writes sections of one process. A section is a run of one thread's events. */
struct cyglog;

struct cyglog *cyglog_open(const struct profile *profile, uint32_t process);
void cyglog_begin_section(struct cyglog *log, FILE *out);

/* The calls that are open before a section's first event get only their "-" lines. */
void cyglog_put(struct cyglog *log, const struct call_event *events, size_t count);

/* Closes the calls that were suspended and never returned. Errors show in ferror. */
void cyglog_end_section(struct cyglog *log);

/* Accepts NULL. */
void cyglog_close(struct cyglog *log);

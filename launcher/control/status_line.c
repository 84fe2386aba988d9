#include "launcher/control/status_line.h"

#include "report/text/units.h"

#define START_OVER "\r\033[K"

/* A line that wrapped could not be rewritten. */
#define NO_WRAP(text) "\033[?7l" text "\033[?7h"

void status_line_show(const struct tracer *tracer, uint64_t elapsed_ns)
{
    bool counts = !tracer->modules.scope->sample_only;
    (void)fprintf(stderr, START_OVER NO_WRAP("%s %s, %s calls, %s samples, %s. %s"),
                  tracer->paused ? "Paused:" : "Recording:", units_time(elapsed_ns).text,
                  counts ? units_count(tracer->replay.calls).text : UNITS_UNKNOWN,
                  units_count(tracer->features.sample_count).text,
                  units_bytes(recording_size(tracer->modules.writer)).text,
                  tracer->paused ? "SIGUSR1 resumes." : "Ctrl-C ends.");
}

void status_line_clear(void)
{
    (void)fputs(START_OVER, stderr);
}

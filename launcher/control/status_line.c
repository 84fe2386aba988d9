#include "launcher/control/status_line.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "report/text/style.h"
#include "report/text/units.h"

#define START_OVER "\r\033[K"

/* A line that wrapped could not be rewritten. */
#define NO_WRAP(text) "\033[?7l" text "\033[?7h"

static void show_command(const char *recording)
{
    /* The other terminal may be in another folder. */
    AUTO_FREE char *absolute = realpath(recording, NULL);
    (void)fputs(START_OVER "To watch:", stderr);
    style_command("cygreport --tui", absolute ?: recording, stderr);
}

void status_line_show(struct status status)
{
    static bool has_begun;
    if (!has_begun)
        show_command(status.recording);
    has_begun = true;
    (void)fprintf(stderr, START_OVER NO_WRAP("%s %s, %s calls, %s samples, %s. %s"),
                  status.paused ? "Paused:" : "Recording:", units_time(status.elapsed_ns).text,
                  status.counts_calls ? units_count(status.calls).text : UNITS_UNKNOWN,
                  units_count(status.samples).text, units_bytes(status.recorded_bytes).text,
                  status.paused ? "SIGUSR1 resumes." : "Ctrl-C ends.");
}

void status_line_clear(void)
{
    (void)fputs(START_OVER, stderr);
}

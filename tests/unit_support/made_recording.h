/* Recordings made through the writer, with no program behind them. */
#pragma once

#include "report/formats/format.h"
#include "report/recording/writer.h"

#define MADE_FUNCTIONS 6
#define MADE_TICK_HZ 1000000000

/* One process, with functions "a", "b"... at 0x1000, 0x2000... Arc N calls function N from the site
 * 0x10 + N, and has no caller. */
struct made_recording {
    int fd;
    char path[32];
    struct recording_writer *writer;
    struct run_record run;
};

void made_start(struct made_recording *made, unsigned threads);

/* Adds events: "a" calls a, ")" returns, "/" suspends, and "^a" resumes a. With `run.timed`, each
 * takes one nanosecond. */
void made_events(struct made_recording *made, uint32_t thread, const char *script);

/* Ends the recording and loads it. The file lasts until `fd` is closed. */
struct profile *made_finish(struct made_recording *made);

/* What a format writes. The caller frees it. */
char *made_report(const struct profile *profile, format_writer *write, const struct view *view);
